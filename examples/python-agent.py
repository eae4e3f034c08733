#!/usr/bin/env python3
"""An agent that holds nothing but a token: it takes a ready task, writes one file and reports.

    COUNTERSIGN_URL=http://127.0.0.1:7780 COUNTERSIGN_TOKEN=... python3 python-agent.py app:notes.txt
"""

import json
import os
import sys
import time
import urllib.error
import urllib.request

ATTEMPTS = 5


def call(path, body=None):
    """GET, or POST if there is a body. Every call of this agent is safe to send twice."""
    request = urllib.request.Request(
        os.environ["COUNTERSIGN_URL"].rstrip("/") + "/v1" + path,
        data=None if body is None else json.dumps(body).encode(),
        headers={
            "Authorization": "Bearer " + os.environ["COUNTERSIGN_TOKEN"],
            "Content-Type": "application/json",
        },
    )
    for attempt in range(ATTEMPTS):
        time.sleep(attempt)
        try:
            with urllib.request.urlopen(request, timeout=90) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            trouble = str(error)
            if error.headers.get_content_type() == "application/problem+json":
                trouble = "{code}: {detail}\n{help}".format(**json.load(error))
            if error.code not in (429, 502, 503, 504):
                break
        except OSError as error:
            trouble = f"no answer from the gateway: {error}"
    sys.exit(trouble)


def main(target):
    tasks = call("/tasks?wait=20s")
    if not tasks:
        sys.exit("No task is ready.")
    task = tasks[0]

    # The key is the same after a crash, so a second run finds the first action and writes nothing twice.
    action = call("/actions?wait=20s", {
        "task": task["ref"],
        "tool": "file.write",
        "target": target,
        "args": {"content": task["goal"] + "\n"},
        "key": f"note-{task['revision']}",
    })
    while action["state"] in ("waiting", "running"):
        print(f"{action['ref']} is {action['state']}: {action['next']}", flush=True)
        action = call(f"/actions/{action['ref']}?wait=20s&until=ended")
    if action["state"] != "succeeded":
        # Above all, an `unknown` action is never asked for again under a new key: it may have happened.
        sys.exit(f"{action['ref']} is {action['state']}: {action['reason']}\n{action['next'] or ''}")

    call(f"/tasks/{task['ref']}/report", {"summary": f"Wrote the goal to {target}.", "cite": [action["ref"]]})
    print(f"Reported {task['ref']}.")


if __name__ == "__main__":
    if len(sys.argv) != 2 or not {"COUNTERSIGN_URL", "COUNTERSIGN_TOKEN"} <= set(os.environ):
        sys.exit(__doc__)
    main(sys.argv[1])
