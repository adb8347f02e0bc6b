# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_executable(memcpy-speed memcpy_speed.c)
set_target_properties(memcpy-speed PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/perf")

add_executable(connect-rate connect_rate.c)
target_link_libraries(connect-rate PRIVATE cm_link)
set_target_properties(connect-rate PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/perf")

add_executable(process-vm-speed process_vm_speed.c)
add_executable(registration-cost registration_cost.c)
target_link_libraries(registration-cost PRIVATE PkgConfig::VERBS)
set_target_properties(process-vm-speed registration-cost
  PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/perf")

add_executable(thread-rate thread_rate.c)
target_link_libraries(thread-rate PRIVATE example_lib Threads::Threads)
set_target_properties(thread-rate PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/perf")

add_executable(crowd-send crowd_send.c)
target_link_libraries(crowd-send PRIVATE cm_link)
set_target_properties(crowd-send PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/perf")

add_executable(loaded-latency loaded_latency.c)
add_executable(peer-memory peer_memory.c)
target_link_libraries(loaded-latency PRIVATE cm_link Threads::Threads)
target_link_libraries(peer-memory PRIVATE cm_link)
set_target_properties(loaded-latency peer-memory
  PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/perf")
