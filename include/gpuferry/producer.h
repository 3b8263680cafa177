/* The producer's side of a ring (see ring.h). It needs no GPU, driver or context. A producer
 * belongs to one thread at a time, and a ring takes one producer in its life. Errors are as in
 * gpuferry.h. */
#ifndef GPUFERRY_PRODUCER_H
#define GPUFERRY_PRODUCER_H

#include <gpuferry/gpuferry.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ferry_producer ferry_producer;

/* Opens the ring at ferry_ring_info.path. FERRY_ERROR_BUSY if it has had a producer. */
ferry_status ferry_producer_open(const char *path, ferry_producer **producer);

/* Gives the next slot to fill, and its size. On a lossy ring it never waits. On any other it waits
 * for a credit, and gives FERRY_PENDING after `timeout_ns`. FERRY_ERROR_CLOSED if the ring has
 * failed, its consumer has ended the stream, or either is gone. Write an aperture in order, and do
 * not read it: that is very slow. */
ferry_status ferry_producer_acquire(ferry_producer *producer, uint64_t timeout_ns, void **slot,
                                    size_t *size);

/* Raises the marker of the acquired slot, whose first `size` bytes are filled. Other threads that
 * wrote to it must have been joined, or have passed a lock or a full fence. */
ferry_status ferry_producer_publish(ferry_producer *producer, size_t size);

/* Ends the stream after the slots published so far. */
ferry_status ferry_producer_finish(ferry_producer *producer);

/* Without ferry_producer_finish() before it, this fails the ring. A forked child that has not
 * used the producer only gives up its copy. NULL does nothing. */
void ferry_producer_close(ferry_producer *producer);

#ifdef __cplusplus
}
#endif
#endif
