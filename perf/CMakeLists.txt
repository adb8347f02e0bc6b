# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/perf")

# perf_program(NAME [LIBRARY...])
function(perf_program name)
  string(REPLACE "-" "_" source "${name}.c")
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

perf_program(connect-rate cm_link)
perf_program(crowd-send cm_link)
perf_program(line-time Threads::Threads)
perf_program(loaded-latency cm_link Threads::Threads)
perf_program(memcpy-speed)
perf_program(peer-memory cm_link)
perf_program(process-vm-speed)
perf_program(registration-cost PkgConfig::VERBS)
perf_program(thread-rate example_lib Threads::Threads)
