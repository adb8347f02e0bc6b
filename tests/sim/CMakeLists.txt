# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Objects, because the engine and its host each need the other.
add_library(stp_sim OBJECT lib/endpoint.c lib/host.c lib/load.c lib/main.c lib/memory.c lib/model.c
  lib/network.c lib/node.c lib/pair.c lib/socket.c lib/tap.c lib/trace.c lib/world.c
  lib/long.c lib/model_check.c lib/profile.c lib/pull.c)
target_link_libraries(stp_sim PUBLIC stp_engine stp_platform PkgConfig::CMOCKA)

add_library(stp_sim_shm OBJECT lib/shm.c)
target_link_libraries(stp_sim_shm PUBLIC stp_shm PkgConfig::CMOCKA)
set(wraps stp_host_get_route stp_host_pull stp_host_pull_part stp_host_revoke)
list(TRANSFORM wraps PREPEND "LINKER:--wrap=")
target_link_options(stp_sim_shm INTERFACE ${wraps})

foreach(name congestion discovery errors grants hostile liveness long plain random regions repair
    scale shm speed transport unreliable)
  add_executable(test_sim_${name} test_${name}.c)
  target_link_libraries(test_sim_${name} PRIVATE stp_sim)
endforeach()
target_link_libraries(test_sim_shm PRIVATE stp_sim_shm)
target_link_libraries(test_sim_random PRIVATE stp_sim_shm)
