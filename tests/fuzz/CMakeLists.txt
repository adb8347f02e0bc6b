# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
pkg_check_modules(LIBNL REQUIRED IMPORTED_TARGET libnl-route-3.0)
pkg_check_modules(RDMACM REQUIRED IMPORTED_TARGET librdmacm)

# Each target links with libFuzzer under ./run fuzz, and otherwise with a main() that replays inputs.
add_library(fuzz_input OBJECT lib/input.c)
if(STP_SANITIZE MATCHES fuzzer)
  target_link_options(fuzz_input INTERFACE -fsanitize=fuzzer)
else()
  target_sources(fuzz_input PRIVATE lib/replay.c)
endif()

# fuzz_target(NAME [SOURCES ...] [LIBRARIES ...] [WRAPS FUNCTION...] [FROM TARGET BUT REGEX])
# FROM takes another target's libraries, and its objects but those that match.
function(fuzz_target name)
  cmake_parse_arguments(its "" "FROM;BUT" "SOURCES;LIBRARIES;WRAPS" ${ARGN})
  add_executable(fuzz_${name} ${name}.c ${its_SOURCES})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_input ${its_LIBRARIES})
  list(TRANSFORM its_WRAPS PREPEND "LINKER:--wrap=")
  target_link_options(fuzz_${name} PRIVATE ${its_WRAPS})
  if(its_FROM)
    get_target_property(libraries ${its_FROM} LINK_LIBRARIES)
    target_sources(fuzz_${name} PRIVATE
      "$<FILTER:$<TARGET_OBJECTS:${its_FROM}>,EXCLUDE,/(${its_BUT})[.]c[.]o$>")
    target_link_libraries(fuzz_${name} PRIVATE ${libraries})
  endif()
endfunction()

fuzz_target(packets SOURCES lib/network.c lib/traffic.c FROM stp_sim BUT main)
fuzz_target(stream SOURCES lib/network.c lib/traffic.c FROM stp_sim BUT main)
fuzz_target(rings SOURCES lib/traffic.c FROM stp_sim BUT main LIBRARIES stp_sim_shm
  WRAPS stp_process_await_copy stp_process_read stp_process_write)
fuzz_target(daemon SOURCES lib/stpd.c FROM stpd BUT "main|qp1_sender"
  WRAPS clock_gettime epoll_wait getrandom)
fuzz_target(files SOURCES lib/stpcp.c ../../utils/stpcp/store.c ../../utils/stpctl/accumulator.c
  LIBRARIES stp_counter_files stpcp_admission PkgConfig::RDMACM Threads::Threads
  WRAPS stp_complain time)
target_include_directories(fuzz_files PRIVATE "${CMAKE_BINARY_DIR}/include")
