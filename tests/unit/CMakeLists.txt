# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_library(unit_capture STATIC capture.c)
target_link_libraries(unit_capture PUBLIC stp_engine stp_platform)

add_executable(icrc-check icrc_check.c)
target_link_libraries(icrc-check PRIVATE unit_capture)

add_executable(test_rxe test_rxe.c)
target_compile_definitions(test_rxe PRIVATE CAPTURE_DIR="${CMAKE_CURRENT_SOURCE_DIR}/rxe")
target_link_libraries(test_rxe PRIVATE unit_capture PkgConfig::CMOCKA)

foreach(name grants keys ranges ring stream timers wire)
  add_executable(test_${name} test_${name}.c)
  target_link_libraries(test_${name} PRIVATE stp_sim)
endforeach()

add_executable(test_os test_os.c ../../providers/stp/lock.c)
target_link_libraries(test_os PRIVATE stp_os Threads::Threads PkgConfig::CMOCKA)

add_executable(test_intervals test_intervals.c)
target_link_libraries(test_intervals PRIVATE stp_os PkgConfig::CMOCKA)

add_executable(test_pma test_pma.c)
target_link_libraries(test_pma PRIVATE stp_engine PkgConfig::CMOCKA PkgConfig::IBMAD)

add_executable(test_cm test_cm.c cm_bench.c)
target_link_libraries(test_cm PRIVATE stp_cm PkgConfig::CMOCKA)

add_executable(test_cm_rxe test_cm_rxe.c cm_bench.c)
target_compile_definitions(test_cm_rxe PRIVATE CAPTURE_DIR="${CMAKE_CURRENT_SOURCE_DIR}/rxe")
target_link_libraries(test_cm_rxe PRIVATE stp_cm unit_capture PkgConfig::CMOCKA)

add_executable(test_accumulator test_accumulator.c ../../utils/stpctl/accumulator.c)
target_link_libraries(test_accumulator PRIVATE stp_engine PkgConfig::CMOCKA)

add_executable(test_waiting test_waiting.c ../../libstp/user/base/waiting.c)
target_link_libraries(test_waiting PRIVATE PkgConfig::CMOCKA)

add_executable(test_populate test_populate.c ../../libstp/user/memory/populate.c)
target_link_libraries(test_populate PRIVATE PkgConfig::CMOCKA)
