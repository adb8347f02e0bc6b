# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
set(STP_SYSTEM AUTO CACHE STRING
  "Register the provider with libibverbs, and install the systemd unit. AUTO: under /usr or /usr/local")
option(STP_DKMS "Install the kernel module's sources for DKMS" OFF)

set(provider "${PROJECT_SOURCE_DIR}/providers/stp")
file(RELATIVE_PATH bin_to_lib "/${STP_BIN_DIR}" "/${STP_LIB_DIR}")
set_target_properties(stpcp stp-perf PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")

install(TARGETS stp-perf stp-run stpctl stpcp stpd DESTINATION "${STP_BIN_DIR}")
install(TARGETS stp DESTINATION "${STP_LIB_DIR}")
install(TARGETS stp-preload DESTINATION "${STP_MODULE_DIR}")
install(FILES "${provider}/stpdv.h" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/infiniband")

file(GLOB manuals CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/utils/*/*.1" "${provider}/man/*.[37]")
foreach(manual ${manuals})
  string(REGEX MATCH ".$" section "${manual}")
  install(FILES "${manual}" DESTINATION "${CMAKE_INSTALL_MANDIR}/man${section}")
endforeach()

foreach(program stp-run stpctl stpcp)
  install(FILES completion.bash RENAME ${program}
    DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
endforeach()

install(FILES "${PROJECT_SOURCE_DIR}/README.md" DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs" "${PROJECT_SOURCE_DIR}/examples"
  DESTINATION "${CMAKE_INSTALL_DOCDIR}" PATTERN CMakeLists.txt EXCLUDE)

install(FILES "${PROJECT_SOURCE_DIR}/utils/wireshark/stp.lua"
  DESTINATION "${CMAKE_INSTALL_DATADIR}/stp")

file(RELATIVE_PATH include_dir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
file(RELATIVE_PATH pkgconfig_to_prefix "/prefix/${STP_LIB_DIR}/pkgconfig" /prefix)
string(REGEX REPLACE "/$" "" pkgconfig_to_prefix "${pkgconfig_to_prefix}")
configure_file(prefixed.cmake.in prefixed.cmake @ONLY)
install(SCRIPT "${CMAKE_CURRENT_BINARY_DIR}/prefixed.cmake")

if(STP_DKMS)
  set(sources "src/rdma-stp-${PROJECT_VERSION}")
  configure_file(dkms.conf.in dkms.conf @ONLY)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/dkms.conf" DESTINATION "${sources}")
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/kernel/" DESTINATION "${sources}")
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/libstp/engine" DESTINATION "${sources}/libstp"
    PATTERN CMakeLists.txt EXCLUDE)
endif()
