# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_library(stp-preload MODULE
  connection.c hooks_close.c
  hooks_directory.c hooks_node.c hooks_open.c hooks_path.c hooks_signal.c
  hooks_stat.c kernel_files.c netlink.c next.c nodes.c redirect.c umad.c uverbs.c
  hooks_mask.c hooks_unmap.c hooks_wait.c waits.c patch.c segments.c
  rdma_cm/addresses.c rdma_cm/call.c rdma_cm/channels.c rdma_cm/connections.c rdma_cm/daemon.c
  rdma_cm/describe.c rdma_cm/events.c rdma_cm/explain.c rdma_cm/ids.c rdma_cm/session.c
  rdma_cm/tables.c)
target_link_libraries(stp-preload PRIVATE stp_cm stp_control Threads::Threads)

# These would rename or inline the very functions that the hooks define.
target_compile_options(stp-preload PRIVATE -U_FORTIFY_SOURCE -U_FILE_OFFSET_BITS -U_TIME_BITS)
# libc declares paths as never null, yet the kernel answers a null one, and so must the hooks.
target_compile_options(stp-preload PRIVATE -fno-delete-null-pointer-checks)

# A sanitizer's fstat() calls our __fxstat(), which must then reach our fstat() and not its again.
# But ThreadSanitizer sees what we open, and so our own calls of close() must pass through it too.
target_link_options(stp-preload PRIVATE -Wl,-Bsymbolic-functions,--export-dynamic-symbol=close)
# ThreadSanitizer calls sigaction() before it is ready for instrumented code.
set_source_files_properties(hooks_close.c hooks_signal.c hooks_wait.c next.c waits.c
  PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
# Sanitizers make these calls too before they are ready, and libc after they have forgotten a thread.
set_source_files_properties(hooks_mask.c hooks_unmap.c patch.c segments.c
  PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
