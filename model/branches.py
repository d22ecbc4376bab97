"""Lets several readers share a stream that can be read only once."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def branches(stream: Iterable[T], count: int) -> list[Iterator[T]]:
    """Return `count` iterators, each of which yields all of `stream`.

    Only the items that some branch has yet to take are kept, so read the branches side by side.
    `itertools.tee` would keep dozens more, and would raise an error of the stream in one branch
    only, so that the others took it for the stream's end.
    """
    source = iter(stream)
    queues: list[deque[T]] = [deque() for _ in range(count)]
    errors: list[Exception] = []

    def branch(own: deque[T]) -> Iterator[T]:
        while True:
            while own:
                yield own.popleft()
            if errors:
                raise errors[0]
            try:
                item = next(source)
            except StopIteration:
                return
            except Exception as error:
                errors.append(error)
                raise
            for queue in queues:
                queue.append(item)

    return [branch(queue) for queue in queues]
