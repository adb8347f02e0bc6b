# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_library(verbs_harness STATIC
  verbs/main.c
  verbs/lib/audit.c
  verbs/lib/buffer.c
  verbs/lib/child.c
  verbs/lib/connection.c
  verbs/lib/endpoint.c
  verbs/lib/hostility.c
  verbs/lib/lane.c
  verbs/lib/pattern.c
  verbs/lib/spoiling.c
  verbs/lib/transfer.c
  verbs/lib/work.c)
target_link_libraries(verbs_harness PUBLIC PkgConfig::VERBS Threads::Threads)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS verbs/lib/audit.c)
file(STRINGS verbs/lib/audit.c audited REGEX "^LINKED")
list(TRANSFORM audited REPLACE ".*, (.*)\\)" "LINKER:--wrap=\\1")
target_link_options(verbs_harness INTERFACE ${audited} LINKER:--wrap=ibv_open_device)

add_library(verbs_scenarios OBJECT
  verbs/scenarios/access.c
  verbs/scenarios/atomics.c
  verbs/scenarios/breakpoint.c
  verbs/scenarios/builders.c
  verbs/scenarios/cancellation.c
  verbs/scenarios/completions.c
  verbs/scenarios/explained.c
  verbs/scenarios/handles.c
  verbs/scenarios/kills.c
  verbs/scenarios/last_thread.c
  verbs/scenarios/last_message.c
  verbs/scenarios/limits.c
  verbs/scenarios/load.c
  verbs/scenarios/lone_writes.c
  verbs/scenarios/messages.c
  verbs/scenarios/ordering.c
  verbs/scenarios/paused.c
  verbs/scenarios/peer_loss.c
  verbs/scenarios/port.c
  verbs/scenarios/sleeping.c
  verbs/scenarios/soak.c
  verbs/scenarios/posting.c
  verbs/scenarios/processes.c
  verbs/scenarios/receives.c
  verbs/scenarios/regions.c
  verbs/scenarios/shared_receives.c
  verbs/scenarios/shortages.c
  verbs/scenarios/signals.c
  verbs/scenarios/spoiled_commands.c
  verbs/scenarios/spoiled_rings.c
  verbs/scenarios/stalled_daemon.c
  verbs/scenarios/states.c
  verbs/scenarios/steady.c
  verbs/scenarios/stopped_peer.c
  verbs/scenarios/strict.c
  verbs/scenarios/threads.c
  verbs/scenarios/unequal_mtus.c
  verbs/scenarios/unmapping.c
  verbs/scenarios/unreliable.c
  verbs/scenarios/unsupported.c
  verbs/scenarios/withdrawn_events.c
  verbs/scenarios/windows.c)
target_link_libraries(verbs_scenarios PUBLIC verbs_harness)
add_executable(verbs-test)
target_link_libraries(verbs-test PRIVATE verbs_scenarios)

file(GLOB dv_scenarios CONFIGURE_DEPENDS dv/*.c)
add_executable(dv-test ${dv_scenarios})
target_link_libraries(dv-test PRIVATE verbs_harness stp)

# Linking is enough to bring in the sanitizer's allocator, interceptors and signal handlers.
if(NOT STP_SANITIZE)
  foreach(sanitizer address thread)
    add_executable(verbs-test-${sanitizer})
    target_link_libraries(verbs-test-${sanitizer} PRIVATE verbs_scenarios -fsanitize=${sanitizer})
  endforeach()
endif()

add_executable(late-verbs tools/late_verbs.c)
target_link_libraries(late-verbs PRIVATE ${CMAKE_DL_LIBS})

add_executable(record-stream tools/record_stream.c)
target_link_libraries(record-stream PRIVATE verbs_harness stp)
# Each of its calls into libstp is audited, through a weak reference that would not keep the library.
target_link_options(record-stream PRIVATE LINKER:--no-as-needed)

add_executable(control-socket tools/control_socket.c)
target_link_libraries(control-socket PRIVATE stp_control)
add_executable(guest-rights tools/guest_rights.c)
target_link_libraries(guest-rights PRIVATE stp_control)
add_library(other-buffers MODULE tools/other_buffers.c)
add_library(spoil-boundary MODULE tools/spoil_boundary.c verbs/lib/pattern.c verbs/lib/spoiling.c)
target_link_libraries(spoil-boundary PRIVATE Threads::Threads)
set_target_properties(other-buffers spoil-boundary
  PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/tests")
add_executable(hold-udp-port tools/hold_udp_port.c)
function(add_refuser name)
  list(TRANSFORM ARGN PREPEND SYS_)
  list(JOIN ARGN , calls)
  add_executable(refuse-${name} tools/refuse.c)
  target_compile_definitions(refuse-${name} PRIVATE REFUSED=${calls})
endfunction()
add_refuser(getrandom getrandom)
add_refuser(mounts mount open_tree setns unshare)
add_refuser(process-vm process_vm_readv process_vm_writev io_uring_setup io_uring_enter io_uring_register)
add_executable(stray-packet tools/stray_packet.c)
target_link_libraries(stray-packet PRIVATE PkgConfig::ISAL)
add_executable(send-mad tools/send_mad.c)
target_link_libraries(send-mad PRIVATE PkgConfig::IBMAD)
add_executable(stpcp-offer tools/stpcp_offer.c)
target_link_libraries(stpcp-offer PRIVATE stpcp_session)
