# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_subdirectory(engine)
add_subdirectory(cm)
add_subdirectory(os)
add_subdirectory(control)
add_subdirectory(preload)
add_subdirectory(user)
add_subdirectory(uverbs)

# All that runs the engine in a process, compiled again to be optimised as one program: the path
# of a short message crosses many small functions in many files.
add_library(stp_user_engine OBJECT)
foreach(part stp_engine stp_udp stp_shm stp_user)
  get_target_property(folder ${part} SOURCE_DIR)
  get_target_property(files ${part} SOURCES)
  foreach(file ${files})
    cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY "${folder}")
    target_sources(stp_user_engine PRIVATE "${file}")
  endforeach()
endforeach()
set_target_properties(stp_user_engine PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
set_target_properties(stp_udp stp_shm stp_user PROPERTIES EXCLUDE_FROM_ALL ON)
target_link_libraries(stp_user_engine PUBLIC stp_listener stp_platform stp_control Threads::Threads)
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT STP_SANITIZE)
  set(whole_program -flto=auto -fno-plt --param=max-inline-insns-auto=200
    --param=max-inline-insns-single=400 --param=inline-unit-growth=300
    --param=large-function-growth=400)
  target_compile_options(stp_user_engine PRIVATE ${whole_program})
  target_link_options(stp_user_engine INTERFACE ${whole_program})
endif()
# libc unmaps a thread's stack after ThreadSanitizer has forgotten the thread.
set_source_files_properties(user/memory/watch.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
# It does not see the extents' memory being mapped, and remembers what lay there before.
set_source_files_properties(user/base/extents.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
