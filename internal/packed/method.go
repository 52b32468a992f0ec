package packed

import "math"

// A Method is a way to join two tables on one rank.
type Method uint8

// The methods.
const (
	// Partitioned joins each partition by itself, with a hash table that is small
	// however large the inputs are.
	Partitioned Method = iota
	// Unpartitioned makes one hash table of the smaller input, and reads the larger
	// where it lies.
	Unpartitioned
)

func (m Method) String() string {
	return [...]string{Partitioned: "partitioned", Unpartitioned: "unpartitioned"}[m]
}

// SmallRows gives the largest table whose hash table counts as staying in cache: with 28 bytes
// a row, in the L2 of a large GPU, or in a few cores' share of a CPU's last level. No engine
// partitions tables just to join them with one this small, and the memory plan relies on that.
func SmallRows(onGPU bool) int64 {
	if onGPU {
		return 1_500_000
	}
	return 200_000
}

// An exchange partitions the rows in any case, so then each engine has its own limit. But all
// join a table of up to TinyRows unpartitioned with one that is Lopsided times as large. At that
// ratio its hash table takes no more memory than the index of both tables' partitions would.
const TinyRows, Lopsided = 16 << 10, 16

// SampleRows is how many probe rows an unpartitioned join tries, to size its output.
// The margin for chance is then 2% of the probe rows at most.
const SampleRows = 1 << 16

// SampledFrom gives the fewest probe rows of which a join takes a sample. That saves memory, but
// costs a wait for the device, which is long when ranks take turns on one. Rows that came through
// an exchange have been copied once already, so for them the saving must be larger.
func SampledFrom(buildRows int64, exchanged bool) float64 {
	ratio := 2.0
	if exchanged {
		ratio = Lopsided
	}
	return max(ratio*float64(buildRows), SampleRows)
}

// AllowForChance bounds from above what a sample's count would be on average: it adds five
// standard deviations, and a little more for a count near zero.
func AllowForChance(count float64) float64 { return count + 5*math.Sqrt(count) + 16 }

// A Strategy says how a rank joined.
type Strategy struct {
	Method Method
	// Build is the side that went into hash tables, as package joinkind numbers them.
	Build int
	// UnusedRoom is by how many rows the pairs fell short of what the join would have guessed.
	UnusedRoom int64
}

// JoinOptions is what a join is told beside its tables.
type JoinOptions struct {
	// Partitioned is called when the join has partitioned the tables itself, if it does.
	Partitioned func()
	// UnusedRoom is the least [Strategy.UnusedRoom] of the earlier batches of one merge.
	UnusedRoom int64
}
