// Package columnar holds Arrow-layout tables in host or GPU memory, and
// partitions and joins them on one rank.
//
// A [Table] comes from Arrow records ([FromRecords]) or from buffers that the
// caller owns. An [Engine] splits two tables by key ([Engine.Partition]) and
// joins what the ranks sent each other ([Engine.Join]). Package shuffle drives
// both across ranks, and is what most programs call.
package columnar
