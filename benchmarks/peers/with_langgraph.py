"""One POST as a LangGraph task. Run it again in the same folder to resume.

usage: with_langgraph.py URL
"""

import sys

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.func import entrypoint, task
from post import post

THREAD = "digest-1"


@task
def send(url: str) -> int:
    return post(url, key=f"{THREAD}/send")


def publish(url: str) -> int:
    return send(url).result()


def main() -> None:
    config: RunnableConfig = {"configurable": {"thread_id": THREAD}}
    with SqliteSaver.from_conn_string("langgraph.sqlite") as checkpointer:
        workflow = entrypoint(checkpointer=checkpointer)(publish)
        # No input means "go on from the last checkpoint".
        has_started = checkpointer.get(config) is not None
        workflow.invoke(None if has_started else sys.argv[1], config, durability="sync")


if __name__ == "__main__":
    main()
