# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# libibverbs loads a provider by a name that ends in the number of its private ABI. Ours is there
# under those of future releases too, so as to say that it does not know them.
set(known_abis 34 57 59 64 65)
set(abis 33 ${known_abis})
foreach(abi RANGE 66 99)
  list(APPEND abis ${abi})
endforeach()
list(REMOVE_DUPLICATES abis)
list(JOIN known_abis ", " known_abis)

# One file is both the provider and the direct verbs' library, so that a process loads it once.
file(GLOB direct_verbs CONFIGURE_DEPENDS dv*.c)
add_library(stp SHARED
  address.c builders.c cq.c device.c domains.c lock.c memory.c poll.c provider.c qp.c rdma_core.c
  receive.c send.c srq.c mapped.c mappings.c region_memory.c
  explain.c lacking.c reasons.c ${direct_verbs})
set(version_map "${CMAKE_CURRENT_SOURCE_DIR}/libstp.map")
set_target_properties(stp PROPERTIES SOVERSION 1 LINK_DEPENDS "${version_map}")
set_source_files_properties(rdma_core.c PROPERTIES COMPILE_DEFINITIONS "STP_KNOWN_ABIS=${known_abis}")
target_link_libraries(stp PUBLIC PkgConfig::VERBS PRIVATE stp_user_engine stp_uverbs ${CMAKE_DL_LIBS})
# It has signal and fork handlers, and threads, so it must never be unloaded.
target_link_options(stp PRIVATE -Wl,-z,nodelete -Wl,-z,now "-Wl,--version-script=${version_map}")

file(MAKE_DIRECTORY "${CMAKE_BINARY_DIR}/include/infiniband")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/stpdv.h"
  "${CMAKE_BINARY_DIR}/include/infiniband/stpdv.h" SYMBOLIC)
target_include_directories(stp INTERFACE "${CMAKE_BINARY_DIR}/include")

set(links "${CMAKE_CURRENT_BINARY_DIR}/links")
file(MAKE_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}" "${links}")
foreach(abi ${abis})
  file(CREATE_LINK libstp.so.1 "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libstp-rdmav${abi}.so" SYMBOLIC)
  file(CREATE_LINK ../libstp.so.1 "${links}/libstp-rdmav${abi}.so" SYMBOLIC)
endforeach()
install(DIRECTORY "${links}/" DESTINATION "${STP_MODULE_DIR}")
