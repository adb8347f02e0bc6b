# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
set(provider_abi 34)

add_library(stp-rdmav${provider_abi} MODULE
  address.c builders.c cq.c device.c domains.c memory.c poll.c provider.c qp.c rdma_core.c
  receive.c send.c srq.c)
target_compile_definitions(stp-rdmav${provider_abi} PRIVATE STP_PROVIDER_ABI="${provider_abi}")
target_link_libraries(stp-rdmav${provider_abi} PRIVATE stp_user_engine PkgConfig::VERBS ${CMAKE_DL_LIBS})
# It has signal and fork handlers, and threads, so it must never be unloaded.
target_link_options(stp-rdmav${provider_abi} PRIVATE -Wl,-z,nodelete -Wl,-z,now)
