"""launch_two.py COMMAND...: runs it as two ranks. Like torchrun, it kills the other when one fails."""

import os
import subprocess
import sys
import time

ranks = [subprocess.Popen(sys.argv[1:], env={**os.environ, "RANK": rank, "WORLD_SIZE": "2"}) for rank in "01"]
while None in (statuses := [rank.poll() for rank in ranks]) and not any(statuses):
    time.sleep(0.05)
for rank in ranks:
    rank.kill()
    rank.wait()
print("the ranks' statuses:", statuses, file=sys.stderr)
sys.exit(next(filter(None, statuses), 0))
