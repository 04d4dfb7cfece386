# Reads volumes, and measures the bricks of their fields.

from libc.stdint cimport uint16_t, uint8_t

from crt.kernel.media.grid cimport BRICK_SIDE, Volume
from crt.kernel.media.marching cimport MAX_VOLUMES
from crt.kernel.util.math cimport INF, ceil_div

VOLUME_BRICK_SIDE = BRICK_SIDE
MAX_SCENE_VOLUMES = MAX_VOLUMES

ctypedef fused Item:
    uint8_t
    uint16_t
    float


cdef struct BrickRanges:
    Volume volume
    Py_ssize_t counts[3]  # of bricks
    float* ranges  # the least value of every brick, and then the greatest of every brick


cdef void read_field(Volume* volume, object values) except *:
    cdef int axis
    volume.values = <const char*>address(values)
    volume.item_size = values.itemsize
    for axis in range(3):
        volume.last_node[axis] = values.shape[axis] - 1
    for axis in range(2):
        volume.strides[axis] = values.strides[axis] // values.itemsize


cdef void read_volume(Volume* volume, object given) except *:
    """From a `crt.scene.packing.volumes.PackedVolume`."""
    medium = given.medium
    read_field(volume, medium.field.values)
    volume.mode = medium.mode
    volume.to_grid = given.to_grid.ravel().tolist()
    volume.transfer = <const float*>address(medium.transfer)
    volume.least = medium.least
    volume.rate = medium.rate
    volume.last_row = len(medium.transfer) - 1
    volume.logarithmic = medium.scale.log
    volume.density = given.density
    volume.step = medium.step
    volume.bricks = <const float*>address(medium.bricks)
    volume.brick_strides = [medium.bricks[0].size, medium.bricks.shape[2]]
    volume.planes = <const float*>address(given.planes)
    volume.plane_count = len(given.planes)


cdef void measure_brick_row(
    const BrickRanges* job, const Item* values, Py_ssize_t index
) noexcept nogil:
    """Measure the bricks of one row along the last axis. NaN is left out."""
    cdef const Volume* volume = &job.volume
    cdef Py_ssize_t x = index // job.counts[1] * BRICK_SIDE, y = index % job.counts[1] * BRICK_SIDE
    cdef Py_ssize_t nodes = <Py_ssize_t>volume.last_node[2] + 1, i, j, k, part, first, size, brick
    cdef float* least = job.ranges + index * job.counts[2]
    cdef float* most = least + job.counts[0] * job.counts[1] * job.counts[2]
    cdef float[64 * BRICK_SIDE + 1] lows, highs
    cdef const Item* row
    cdef float value
    for part in range(ceil_div(job.counts[2], 64)):
        first = 64 * BRICK_SIDE * part
        size = min(nodes - first, 64 * BRICK_SIDE + 1)
        for k in range(size):
            lows[k], highs[k] = INF, -INF
        for i in range(x, min(x + BRICK_SIDE, <Py_ssize_t>volume.last_node[0]) + 1):
            for j in range(y, min(y + BRICK_SIDE, <Py_ssize_t>volume.last_node[1]) + 1):
                row = values + i * volume.strides[0] + j * volume.strides[1] + first
                for k in range(size):
                    value = row[k]
                    lows[k] = value if value < lows[k] else lows[k]
                    highs[k] = value if value > highs[k] else highs[k]
        for brick in range(ceil_div(size - 1, BRICK_SIDE)):
            i = 64 * part + brick
            least[i], most[i] = INF, -INF
            for k in range(brick * BRICK_SIDE, min((brick + 1) * BRICK_SIDE + 1, size)):
                least[i] = min(least[i], lows[k])
                most[i] = max(most[i], highs[k])


cdef void brick_row_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    cdef const BrickRanges* job = <BrickRanges*>context
    if job.volume.item_size == 1:
        measure_brick_row[uint8_t](job, <const uint8_t*>job.volume.values, index)
    elif job.volume.item_size == 2:
        measure_brick_row[uint16_t](job, <const uint16_t*>job.volume.values, index)
    else:
        measure_brick_row[float](job, <const float*>job.volume.values, index)


def brick_ranges(values, int threads):
    """The least and the greatest value in each brick of a grid, as two float32 grids.

    `values` is uint8, uint16 or float32, with its last axis contiguous. A brick that is all NaN
    runs from inf to -inf.
    """
    cdef BrickRanges job
    read_field(&job.volume, values)
    counts = [ceil_div(side - 1, BRICK_SIDE) for side in values.shape]
    ranges = np.empty((2, *counts), np.float32)
    job.counts = counts
    job.ranges = <float*>address(ranges)
    run_parallel(brick_row_task, &job, job.counts[0] * job.counts[1], threads)
    return ranges
