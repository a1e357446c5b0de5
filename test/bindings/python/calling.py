"""What calling.test.ts calls."""

import asyncio

import numpy


def arguments(*values, **keywords):
    return values, keywords


def shift(x, *, by=0):
    x += by


def describe(array):
    array += 0
    return str(array.dtype), array.tolist()


async def later(*values, **keywords):
    await asyncio.sleep(0.001)
    return arguments(*values, **keywords)


async def increment(x):
    await asyncio.sleep(0.001)
    numpy.asarray(x)[:] += 1


async def fail():
    raise ValueError("no good")


async def start():
    return asyncio.ensure_future(later(1))


async def finish(future):
    return await future
