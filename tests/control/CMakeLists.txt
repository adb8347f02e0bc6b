# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_library(control_fixture STATIC fixture.c fake_context.c)
target_link_libraries(control_fixture PUBLIC stp_control PkgConfig::CMOCKA Threads::Threads)

foreach(name addresses lifetime netlink notifications preload requests settings steering tools)
  add_executable(test_control_${name} test_${name}.c)
  target_link_libraries(test_control_${name} PRIVATE control_fixture stp_engine stp_platform)
  add_dependencies(test_control_${name} stpd stp-run stpctl stp-preload)
endforeach()
