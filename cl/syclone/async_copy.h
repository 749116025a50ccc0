// Copies between global and local memory that a whole group makes together.
//
// Every item of the group must make the same call with the same arguments. Each copy gives an
// event_t for syclone_wait. Counts, strides and pitches are in elements.
#ifndef SYCLONE_ASYNC_COPY_H
#define SYCLONE_ASYNC_COPY_H

#include <syclone/extensions.h>
#include <syclone/item.h>

#define syclone_async_copy(to, from, count) async_work_group_copy(to, from, count, 0)

// The stride applies to whichever side is in global memory.
#define syclone_async_copy_strided(to, from, count, stride) \
  async_work_group_strided_copy(to, from, count, stride, 0)

// A tile of rows x columns. A pitch is the distance from one row's start to the next.
#define syclone_async_copy_2d(to, to_pitch, from, from_pitch, rows, columns)                    \
  ({                                                                                            \
    __auto_type to__ = (to) + 0;                                                                \
    __auto_type from__ = (from) + 0;                                                            \
    size_t to_pitch__ = (to_pitch), from_pitch__ = (from_pitch);                                \
    size_t rows__ = (rows), columns__ = (columns);                                              \
    /* The first row makes the event, so that an empty tile has one too. */                     \
    event_t event__ = syclone_async_copy(to__, from__, rows__ ? columns__ : 0);                 \
    for (size_t row__ = 1; row__ < rows__; row__++)                                             \
      event__ = async_work_group_copy(to__ + row__ * to_pitch__, from__ + row__ * from_pitch__, \
                                      columns__, event__);                                      \
    event__;                                                                                    \
  })

// Returns when every item of the group can see the copy's result, and may reuse its source.
static inline void syclone_wait(event_t event) {
  wait_group_events(1, &event);
  // PoCL's wait does nothing: one item makes the copy, and the others must not run ahead of it.
  syclone_barrier();
}

#endif
