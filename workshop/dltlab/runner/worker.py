"""The process in which users' code runs. It takes one job, and dies with its parent."""

import os
import sys
from threading import Lock, Thread
from typing import BinaryIO

from dltlab.pipeline.diagnosis import diagnose
from dltlab.pipeline.events import EVENT, Event, Finished
from dltlab.runner.jobs import Job
from dltlab.runner.tasks import Tasks


def main(orders: BinaryIO, events: BinaryIO) -> None:
    lock = Lock()

    def emit(event: Event) -> None:
        with lock:
            events.write(EVENT.dump_json(event) + b"\n")
            events.flush()

    def die_with_parent() -> None:
        orders.read()
        os._exit(1)

    order = orders.readline()
    if not order:
        return
    Thread(target=die_with_parent, daemon=True).start()
    # Leave no __pycache__ among the user's files; an edit within the second would be missed.
    sys.dont_write_bytecode = True
    try:
        problem = Tasks(Job.model_validate_json(order), emit).run()
    except (Exception, SystemExit) as error:
        problem = diagnose(error)
    emit(Finished(state="FAILED" if problem else "COMPLETED", problem=problem))


if __name__ == "__main__":
    main(os.fdopen(int(sys.argv[1]), "rb"), os.fdopen(int(sys.argv[2]), "wb"))
    os._exit(0)  # whatever threads the source has left running
