// Package columnar holds Arrow-layout tables in host or GPU memory, and
// partitions and joins them on one rank.
//
// A [Table] comes from Arrow records ([FromRecords]) or from buffers that the
// caller owns. An [Engine] splits tables by key before an exchange, and joins them
// after it. Package shuffle drives it across ranks, and is what most programs call.
package columnar
