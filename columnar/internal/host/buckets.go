package host

import "math/bits"

// bucketKeys is how many keys fit in a cache line.
const bucketKeys = 5

// A bucket is one cache line of a [hashTable], so that a lookup misses the cache once.
// Its slots fill in order.
type bucket struct {
	words [bucketKeys]uint64
	// tail has for each slot its key plus firstKey, or 0 if it is empty. Then comes the number of
	// slots in use, or overflowed. So a search that ends past the last slot reads that number, and
	// one load tells a match from a miss, and a miss from a key that may be in a later bucket.
	tail [bucketKeys + 1]uint32
}

const (
	// overflowed counts the keys of a bucket from which one has had to move on to the next.
	overflowed = bucketKeys + 1
	firstKey   = overflowed + 1
)

func (b *bucket) used() uint32 { return b.tail[bucketKeys] }

// search gives the entry of tail for the first slot with that word, or else the last.
func (b *bucket) search(word uint64) uint32 {
	found := b.used()
	for slot := bucketKeys - 1; slot >= 0; slot-- {
		if key := b.tail[slot]; b.words[slot] == word {
			found = key
		}
	}
	return found
}

// add puts a key in the first empty slot.
func (b *bucket) add(word uint64, key uint32) {
	b.words[b.used()], b.tail[b.used()] = word, key+firstKey
	b.tail[bucketKeys]++
}

// lookUp sets each of found to [bucket.search] of a word in the bucket at its place. It
// lists in rest the indexes of those that found overflowed, and gives their number.
func lookUp(buckets []bucket, places []uint32, words []uint64, found, rest []uint32) (n int) {
	ahead, _ := lead(&buckets[0], lineBytes, places)
	if vectors && len(places) > 0 {
		return lookUpVectors(&buckets[0], places, ahead, &words[0], &found[0], &rest[0])
	}
	for i, place := range places {
		ahead = keepAhead(&buckets[0], lineBytes, ahead, i)
		found[i], rest[n] = buckets[place].search(words[i]), uint32(i)
		n += one(found[i] == overflowed)
	}
	return n
}

// insertNew adds the words at the picked indexes, which are those of rows from row from on,
// each to the bucket at its pick's place. It keeps in picks those whose bucket is full or has
// the word already, with their [bucket.search] in places, and gives their number.
func insertNew(buckets []bucket, places []uint32, words []uint64, picks []uint32, from uint32) (n int) {
	ahead, _ := lead(&buckets[0], lineBytes, places)
	if vectors && len(places) > 0 {
		return insertVectors(&buckets[0], places, ahead, &words[0], &picks[0], from)
	}
	for at, i := range picks {
		ahead = keepAhead(&buckets[0], lineBytes, ahead, at)
		b := &buckets[places[at]]
		if found := b.search(words[i]); found < firstKey && b.used() < bucketKeys {
			b.add(words[i], from+i)
		} else {
			picks[n], places[n] = i, found
			n++
		}
	}
	return n
}

// pick lists the values that lie from low up to low+span, less low, with their indexes plus
// from. It gives their number.
func pick(picked, indexes, values []uint32, low, span, from uint32) (n int) {
	done := inVectors(len(values), 8)
	if done > 0 {
		n = pickVectors(&picked[0], &indexes[0], values[:done], low, span, from, &setBits)
	}
	for i := done; i < len(values); i++ {
		picked[n], indexes[n] = values[i]-low, from+uint32(i)
		n += one(values[i]-low < span)
	}
	return n
}

// setBits lists the bits that are set in each byte.
var setBits = func() (lists [256][8]uint8) {
	for mask := range lists {
		for n, left := 0, uint8(mask); left != 0; n, left = n+1, left&(left-1) {
			lists[mask][n] = uint8(bits.TrailingZeros8(left))
		}
	}
	return lists
}()
