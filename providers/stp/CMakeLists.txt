# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
set(provider_abi 34)

# One file is both the provider and the direct verbs' library, so that a process loads it once.
file(GLOB direct_verbs CONFIGURE_DEPENDS dv*.c)
add_library(stp SHARED
  address.c builders.c cq.c device.c domains.c memory.c poll.c provider.c qp.c rdma_core.c
  receive.c send.c srq.c mapped.c mappings.c region_memory.c
  explain.c lacking.c reasons.c ${direct_verbs})
set(version_map "${CMAKE_CURRENT_SOURCE_DIR}/libstp.map")
set_target_properties(stp PROPERTIES SOVERSION 1 LINK_DEPENDS "${version_map}")
add_custom_command(TARGET stp POST_BUILD COMMAND "${CMAKE_COMMAND}" -E create_symlink
  $<TARGET_FILE_NAME:stp> $<TARGET_FILE_DIR:stp>/libstp-rdmav${provider_abi}.so)
target_compile_definitions(stp PRIVATE STP_PROVIDER_ABI="${provider_abi}")
target_link_libraries(stp PUBLIC PkgConfig::VERBS PRIVATE stp_user_engine stp_uverbs ${CMAKE_DL_LIBS})
# It has signal and fork handlers, and threads, so it must never be unloaded.
target_link_options(stp PRIVATE -Wl,-z,nodelete -Wl,-z,now "-Wl,--version-script=${version_map}")

file(MAKE_DIRECTORY "${CMAKE_BINARY_DIR}/include/infiniband")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/stpdv.h"
  "${CMAKE_BINARY_DIR}/include/infiniband/stpdv.h" SYMBOLIC)
target_include_directories(stp INTERFACE "${CMAKE_BINARY_DIR}/include")
