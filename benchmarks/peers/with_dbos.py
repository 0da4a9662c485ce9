"""One POST as a DBOS step. Run it again in the same folder to resume.

usage: with_dbos.py URL
"""

import sys

from dbos import DBOS, SetWorkflowID
from post import post


@DBOS.step()
def send(url: str) -> int:
    # Both ids are the same when the step is run again.
    return post(url, key=f"{DBOS.workflow_id}/{DBOS.step_id}")


@DBOS.workflow()
def publish(url: str) -> int:
    return send(url)


def main() -> None:
    DBOS(config={"name": "digest", "system_database_url": "sqlite:///dbos.sqlite"})
    # This also recovers any workflow that was interrupted.
    DBOS.launch()
    # Starting a workflow whose id is known only gives a handle to it.
    with SetWorkflowID("digest-1"):
        DBOS.start_workflow(publish, sys.argv[1]).get_result()
    DBOS.destroy()


if __name__ == "__main__":
    main()
