# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The benchmark's statistics, and its table.

def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;

def statistics: {median: median, min: min, max: max, samples: .};

def parse_samples: split(" ") | map(select(. != "") | tonumber);

# A hypervisor may move the two processors, so that they share a cache at some times and not at others.
def regime: if all(. < 100) then "near" elif all(. >= 100) then "far" else "shifting" end;

# $line_times has the nanoseconds before the first pair, and after each.
def by_regime($line_times):
  [to_entries[] | {ratio: .value, regime: ($line_times[.key:.key + 2] | regime)}]
  | group_by(.regime)
  | map({key: .[0].regime, value: (map(.ratio) | statistics)})
  | from_entries;

def summarise($row):
  ($row.our_samples | parse_samples) as $ours
  | ($row.peer_samples | parse_samples) as $peer
  | ($row.line_times | parse_samples) as $line_times
  | ([$ours, $peer] | transpose | map(.[0] / .[1])) as $ratios
  | {
      name: $row.name,
      setting: $row.setting,
      medium: (if $row.setting == "host" then "shared memory" else "network" end),
      emulated: ($row.setting | startswith("guest-")),
      unit: $row.unit,
      ours: ({measurement: $row.ours} + ($ours | statistics)),
      peer: ({measurement: $row.peer} + ($peer | statistics)),
      ratio: ($ratios | statistics),
      line_times: $line_times,
      regimes: (if $line_times == [] then {} else $ratios | by_regime($line_times) end)
    };

def heading:
  if .setting == "host" then "Shared memory on one host: no network is involved"
  elif .emulated then "Emulated: the kernel device in QEMU, Linux \(.setting | ltrimstr("guest-")), over veth, MTU 1500"
  elif .setting | startswith("tbf") then "Network: a bottleneck of \(.setting | ltrimstr("tbf")) Mb/s with a queue of 20 ms; rates count IP packets"
  elif .setting | startswith("stock-tbf") then "Network: the same bottleneck, with an untuned kernel's receive buffer"
  elif .setting | startswith("stock") then "Network: two namespaces over veth, MTU \(.setting | ltrimstr("stock")), with an untuned kernel's receive buffer"
  else "Network: two namespaces over veth, MTU \(.setting | ltrimstr("veth"))"
  end;

def spread_percent: (.max - .min) / .median * 100;

def regime_field: if . then "\(.median * 100 | round / 100)/\(.samples | length)" else "-" end;

def table_fields:
  [heading, .name, .unit, (.ours, .peer, .ratio | .median, spread_percent),
   (.regimes | .near, .far | regime_field), .peer.measurement]
  | @tsv;
