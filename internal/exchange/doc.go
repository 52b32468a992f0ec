// Package exchange is the protocol by which ranks trade the rows of any number of
// tables. It is the core of package shuffle, and lies here only so that columnar's
// deprecated wrappers can reach it too.
//
// # Steps
//
// Data flows one way, and each step needs only those before it:
//
//  1. Count. A rank counts its rows by bucket, which is a destination rank and a
//     partition within it. The tables' sizes, shared first, fix the number of partitions.
//  2. Agree. The ranks share their counts. From this count matrix each derives its send
//     and receive offsets, as for MPI_Alltoallv, and allocates exactly what it needs.
//  3. Scatter. One pass moves each row to its place in the send buffer, or in the
//     receive buffer if it stays. String bytes follow, with an agreement on their sizes.
//  4. Exchange. The caller hands the messages of a [Wire], compressed or not, to a transport.
//  5. Consume. [Table.Finish] gives the rows, and where each partition lies in them.
//
// The last two steps may take the partitions in several batches; windows.go explains how those share
// the receive buffer. A Bloom filter comes before the first; see [ShareFilter].
//
// # Buffers
//
// Each column has a send and a receive buffer. Here is rank 1 of three, with two
// partitions p and q, in one batch:
//
//	input     rows in any order
//	            |  scatter
//	            +--------------------------------+
//	            v                                |  rows that stay
//	send      | to 0: p q | to 2: p q |          |
//	                                             v
//	receive   | from 2: p q | from 0: p q | from 1: p q |
//	                    ^             ^             ^
//	                    partition p: one range of rows for each rank
//
// # Invariants
//
//   - Every rank makes the same all-gathers, whatever its rows, and computes the same
//     count matrix. A send and its receive so have equal sizes with no header, and an
//     empty partition is no special case.
//   - A row is written once before the transport takes it, and arrives in its final place.
//   - Partitions lie in an order that all ranks know, and a batch is consecutive ones. It
//     holds all rows of its keys, and so can be consumed without the rest.
//
// # Why not simpler
//
// The plain design splits a table into one table for each rank, sends those,
// concatenates what arrives, and lets the join partition that again. It moves each row
// through memory three times where this moves it once, and holds the received rows
// twice. The price here is that nothing is sent until every rank has counted.
//
// Tables that do not fit the engine's memory pass through these steps a share of their
// keys at a time; see [Spill].
package exchange
