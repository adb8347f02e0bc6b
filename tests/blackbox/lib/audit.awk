# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Reads the logs of scenarios, and fails if a line of verbs/lib/audit.c has no sentence before it.
BEGIN {
	split("LOC_LEN LOC_QP_OP - LOC_PROT WR_FLUSH MW_BIND BAD_RESP LOC_ACCESS REM_INV_REQ " \
	      "REM_ACCESS REM_OP RETRY_EXC RNR_RETRY_EXC - - REM_ABORT - - - RESP_TIMEOUT", names)
}

/^stp: .* fails with E[A-Z]+: / { refusals[FILENAME]++ }

/^stp: [^ ]+\[[0-9]+\]: QP 0x/ && match($0, /ends? with IBV_WC_[A-Z_]+/) {
	status = substr($0, RSTART, RLENGTH)
	gsub(/.*IBV_WC_|_ERR$/, "", status)
	sub(/:/, "", $4)
	completions[FILENAME, $4, status]++
}

/^audit: flushing/ { completions[FILENAME, $3, "WR_FLUSH"]++ }

/^audit: refused/ {
	if (!refusals[FILENAME])
		unexplained()
	else
		refusals[FILENAME]--
}

# One sentence stands for all that a QP flushes, and so does the request for that.
/^audit: completed/ {
	if (completions[FILENAME, $3, names[$4]] < 1)
		unexplained()
	else if (names[$4] != "WR_FLUSH")
		completions[FILENAME, $3, names[$4]]--
}

function unexplained() {
	print "error: " FILENAME ":" FNR ": unexplained: " $0
	failed = 1
}

END { exit failed }
