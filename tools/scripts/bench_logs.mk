# make bench-logs: reading a made-up training log, beside grep. A shorter run: make bench-logs LOG_MEGABYTES=200
LOG_MEGABYTES ?= 2000

.PHONY: bench bench-logs
bench: bench-logs

bench-logs: $(COMMAND)
	$(Q)python3 tools/scripts/bench_logs.py $(COMMAND) --megabytes $(LOG_MEGABYTES)
