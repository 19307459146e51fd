"""The Yee update in Numba. `t` is one record of `slab.LAYOUT`."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from outcouple.solver.backends.cpu.simd import (
    FLUSH_SUBNORMALS,
    WIDTH,
    fill,
    load,
    load_float,
    load_int,
    prefetch,
    store,
    swap_float_mode,
    with_lane,
)
from outcouple.solver.yee.absorbers import DECAY, FEED, GAIN, INVERSE, LINES, NORMAL_DECAY

Function = TypeVar("Function", bound=Callable[..., Any])

# Fields of fewer floats stay in the caches, where fetching ahead only costs time.
_STREAMED_FLOATS, _LINE_FLOATS = 8_000_000, 16


def compiled(**options: bool) -> Callable[[Function], Function]:
    return cast(
        Callable[[Function], Function], numba.njit(cache=True, nogil=True, error_model="numpy", **options)
    )


inlined = compiled(forceinline=True)


@inlined
def _line(table: int, index: int, along_y: bool) -> Any:
    return load(table, index) if along_y else fill(load_float(table, index))


@inlined
def _recall(value: Any, psi: int, at: int, table: int, index: int, size: int, along_y: bool) -> Any:
    """Return a filter's memory, and step it."""
    memory = load(psi, at)
    decay, feed = _line(table, index + DECAY * size, along_y), _line(table, index + FEED * size, along_y)
    store(psi, at, decay * memory + feed * value)
    return memory


@inlined
def _convolve(value: Any, psi: int, at: int, table: int, index: int, size: int, along_y: bool) -> Any:
    """A CPML's filter, whose gain is already in `value`."""
    return value + _recall(value, psi, at, table, index, size, along_y)


@inlined
def _uniaxial(
    value: Any, psi: int, at: int, table: int, index: int, size: int, along_y: bool, normal: bool
) -> Any:
    index += (NORMAL_DECAY - DECAY) * size * normal
    return _line(table, index + GAIN * size, along_y) * value + _recall(
        value, psi, at, table, index, size, along_y
    )


@inlined
def _load_if(present: bool, address: int, index: int) -> Any:
    return load(address, index) if present else fill(0)


@compiled()
def _polarise(t: Any, lane: int, row: int, count: int, fields: int, is_stepped: bool) -> None:
    """Step a row's poles from its old E at `fields`; or once E is stepped, take their currents off it."""
    length = int(t.size[1])
    area, block = length * int(t.size[2]), count * length
    memory = t.pole_memory + 4 * (lane * t.pole_lane + load_int(t.rows, row + 3) * block)
    first = load_int(t.rows, row + 2)
    for pole in range(first, first + (load_int(t.rows, row + 1) >> 1)):
        keep, restore = fill(load_float(t.poles, 4 * pole)), load_float(t.poles, 4 * pole + 1)
        held, shift = load_int(t.poles, 4 * pole + 2), load_int(t.poles, 4 * pole + 3)
        drive = t.drive + 4 * pole * block
        for j in range(0, length, WIDTH):
            for slot in range(count if held >> (j >> shift) & 1 else 0):
                at, n = slot * length + j, slot * area + j
                if is_stepped:
                    store(fields, n, load(fields, n) - load(memory, at))
                    continue
                current = keep * load(memory, at) + load(drive, at) * load(fields, n)
                if restore != 0:
                    charge = load(memory, at + block)
                    current = current - fill(restore) * charge
                    store(memory, at + block, charge + current)
                store(memory, at, current)
        memory += 4 * block * (1 + (restore != 0))


@inlined
def _update_plane(t: Any, member: int, part: int, i: int, electric: bool, plain: bool) -> None:
    """Step E or H on one plane. `plain` is the common case, known when compiling: 3-D, with no UPML.

    Differences point away from the cell, forwards for H and backwards for E, so both subtract their curl.
    """
    planes, length, nz, ny = int(t.size[0]), int(t.size[1]), int(t.size[2]), int(t.ny)
    area = length * nz
    flat = not plain and min(t.slot[0], t.slot[2]) < 0
    plane = area * (3 if flat else 6)
    way, field = (-1, 0) if electric else (1, 1)
    lane = member * t.parts + part
    here = t.fields + 4 * (lane * t.field_lane + i * plane)
    twin = (1 - 2 * part) * (t.parts - 1) * t.field_lane  # from here to the other part of a complex field
    own, other = 3 * field, 3 - 3 * field
    has_x, has_y, has_z = (
        plain or t.slot[own] >= 0,
        plain or t.slot[own + 1] >= 0,
        plain or t.slot[own + 2] >= 0,
    )
    tx, ty, tz = (
        here + 4 * area * t.slot[own],
        here + 4 * area * t.slot[own + 1],
        here + 4 * area * t.slot[own + 2],
    )
    sx, sy, sz = (
        here + 4 * area * t.slot[other],
        here + 4 * area * t.slot[other + 1],
        here + 4 * area * t.slot[other + 2],
    )
    table_x = t.table[0] + 4 * field * LINES * planes
    table_y = t.table[1] + 4 * field * LINES * length
    table_z = t.table[2] + 4 * field * LINES * nz
    inverse_x = fill(load_float(table_x, INVERSE * planes + i))
    turn = numba.float32(way * (2 * part - 1))
    cos_y, sin_y = load_float(t.wrap, 6 * member + 2), turn * load_float(t.wrap, 6 * member + 3)
    cos_z, sin_z = load_float(t.wrap, 6 * member + 4), turn * load_float(t.wrap, 6 * member + 5)
    end_y, end_z = (0, 0) if electric else (ny - 1, nz - 1)
    end_block = end_y // WIDTH * WIDTH

    low_y, high_y, low_z, high_z = int(t.low[1]), int(t.high[1]), int(t.low[2]), int(t.high[2])
    width_y, width_z = low_y + length - high_y, low_z + nz - high_z
    in_x = i < t.low[0] or i >= t.high[0]
    upml_x, upml_y = not plain and t.filters[0] == 3, not plain and t.filters[1] == 3
    upml_z = not plain and t.filters[2] == 3
    block_y, block_z = nz * width_y, width_z * length
    depth = i if i < t.low[0] else i - t.high[0] + t.low[0]
    psi_x = t.psi[field, 0] + 4 * (lane * t.psi_lane[0] + depth * t.filters[0] * area)
    psi_y = t.psi[field, 1] + 4 * (lane * t.psi_lane[1] + i * t.filters[1] * block_y)
    psi_z = t.psi[field, 2] + 4 * (lane * t.psi_lane[2] + i * t.filters[2] * block_z)
    count = int(has_x) + int(has_y) + int(has_z)
    gains, losses, rows = t.gain, t.loss, t.rows

    for k in range(nz):
        in_z = k < low_z or k >= high_z
        row_z = (k if k < low_z else k - high_z + low_z) * length
        inverse_z = fill(load_float(table_z, INVERSE * nz + k))
        row = 4 * (i * nz + k)
        material, features = load_int(rows, row) * count * length, load_int(rows, row + 1)
        start = k * length
        far = start + ny - 1 - end_y
        edge_x = (
            cos_y * load_float(sx, far) + sin_y * load_float(sx, far + twin) if has_z else numba.float32(0)
        )
        edge_z = (
            cos_y * load_float(sz, far) + sin_y * load_float(sz, far + twin) if has_x else numba.float32(0)
        )
        if electric and features > 1:
            _polarise(t, lane, row, count, here + 4 * start, False)
        if plain and t.field_lane > _STREAMED_FLOATS:
            # What the next plane's H will need. Otherwise the memory idles while E is stepped.
            for j in range(0, length, _LINE_FLOATS):
                for source in (sx, sy, sz):
                    prefetch(source, start + j + (1 + field) * plane)
        for j in range(0, length, WIDTH):
            n = start + j
            x, y, z = _load_if(has_z, sx, n), _load_if(has_z, sy, n), _load_if(has_x, sz, n)
            # xy is the difference along x of the y component, and so on.
            xy = (_load_if(has_z, sy, n + way * plane) - y) * inverse_x
            xz = (_load_if(has_x, sz, n + way * plane) - z) * inverse_x
            next_x, next_z = _load_if(has_z, sx, n + way), _load_if(has_x, sz, n + way)
            if j == end_block:
                next_x, next_z = with_lane(next_x, end_y - j, edge_x), with_lane(next_z, end_y - j, edge_z)
            inverse_y = load(table_y, INVERSE * length + j)
            yx, yz = (next_x - x) * inverse_y, (next_z - z) * inverse_y
            zx = zy = fill(0)
            if not flat:
                if k != end_z:
                    next_x, next_y = load(sx, n + way * length), load(sy, n + way * length)
                else:
                    m = (nz - 1 - end_z) * length + j
                    next_x = fill(cos_z) * load(sx, m) + fill(sin_z) * load(sx, m + twin)
                    next_y = fill(cos_z) * load(sy, m) + fill(sin_z) * load(sy, m + twin)
                zx, zy = (next_x - x) * inverse_z, (next_y - y) * inverse_z

            in_y = j < low_y or j >= high_y
            at_y, at_z = k * width_y + (j if j < low_y else j - high_y + low_y), row_z + j
            if in_x and not upml_x:
                xy = _convolve(xy, psi_x, n, table_x, i, planes, False)
                xz = _convolve(xz, psi_x, n + area, table_x, i, planes, False)
            if in_y and not upml_y:
                yz = _convolve(yz, psi_y, at_y, table_y, j, length, True)
                yx = _convolve(yx, psi_y, at_y + block_y, table_y, j, length, True)
            if in_z and not upml_z:
                zx = _convolve(zx, psi_z, at_z, table_z, k, nz, False)
                zy = _convolve(zy, psi_z, at_z + block_z, table_z, k, nz, False)

            slot = 0
            for c, present, target, curl in (
                (0, has_x, tx, yz - zy),
                (1, has_y, ty, zx - xz),
                (2, has_z, tz, xy - yx),
            ):
                if not present:
                    continue
                if in_x and upml_x:
                    curl = _uniaxial(curl, psi_x, n + c * area, table_x, i, planes, False, c == 0)
                if in_y and upml_y:
                    curl = _uniaxial(curl, psi_y, at_y + c * block_y, table_y, j, length, True, c == 1)
                if in_z and upml_z:
                    curl = _uniaxial(curl, psi_z, at_z + c * block_z, table_z, k, nz, False, c == 2)
                value = load(target, n)
                if electric:
                    curl = curl * load(gains, material + slot * length + j)
                    if features & 1:
                        curl = curl + load(losses, material + slot * length + j) * value
                store(target, n, value - curl)
                slot += 1
        if electric and features > 1:
            _polarise(t, lane, row, count, here + 4 * start, True)


@compiled()
def _sweep(layout: Any, member: int, h_start: int, h_stop: int, e_start: int, e_stop: int) -> None:
    """Step H and then E, plane after plane, so that each plane is read from memory once."""
    t = layout[0]
    mode = swap_float_mode(FLUSH_SUBNORMALS)
    plain = min(t.slot[0], t.slot[2]) >= 0 and max(t.filters[0], t.filters[1], t.filters[2]) == 2
    for i in range(min(h_start, e_start), max(h_stop, e_stop)):
        for part in range(t.parts if h_start <= i < h_stop else 0):
            if plain:
                _update_plane(t, member, part, i, False, True)
            else:
                _update_plane(t, member, part, i, False, False)
        for part in range(t.parts if e_start <= i < e_stop else 0):
            if plain:
                _update_plane(t, member, part, i, True, True)
            else:
                _update_plane(t, member, part, i, True, False)
    swap_float_mode(mode)


@compiled()
def update(layout: Any, members: int, h_start: int, h_stop: int, e_start: int, e_stop: int) -> None:
    for m in range(members):
        _sweep(layout, load_int(layout[0].members, m), h_start, h_stop, e_start, e_stop)


@compiled(parallel=True)
def update_threaded(
    layout: Any, members: int, h_start: int, h_stop: int, e_start: int, e_stop: int, pieces: int
) -> None:
    """Each member is cut into pieces. A piece's last H goes first: it needs the next piece's old E."""
    numbers = layout[0].members
    for task in numba.prange(members * pieces):
        stop = h_start + (h_stop - h_start) * (task % pieces + 1) // pieces
        _sweep(layout, load_int(numbers, task // pieces), stop - 1, stop, stop, stop)
    for task in numba.prange(members * pieces):
        start = h_start + (h_stop - h_start) * (task % pieces) // pieces
        stop = h_start + (h_stop - h_start) * (task % pieces + 1) // pieces
        last = e_stop if stop == h_stop else stop
        _sweep(layout, load_int(numbers, task // pieces), start, stop - 1, max(start, e_start), last)
