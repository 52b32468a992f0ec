package host

import "math/bits"

// bucketKeys is how many keys fit in a cache line.
const bucketKeys = 5

// A bucket is one cache line of a [hashTable], so that a lookup misses the cache once.
// Its slots fill in order.
type bucket struct {
	words [bucketKeys]uint64
	// rows has 1 more than each key's first row, and 0 in an empty slot.
	rows [bucketKeys]uint32
	// keys counts the slots in use, and is one more once a key has had to move on
	// to the next bucket.
	keys uint32
}

// first gives the entry of rows for the first slot with that word, or 0.
func (b *bucket) first(word uint64) (found uint32) {
	for slot := bucketKeys - 1; slot >= 0; slot-- {
		if row := b.rows[slot]; b.words[slot] == word {
			found = row
		}
	}
	return found
}

// lookUp sets each of found to [bucket.first] of a word in the bucket at its place. It
// lists in rest the indexes of those that may be in a later bucket, and gives their number.
func lookUp(buckets []bucket, places []uint32, words []uint64, found, rest []uint32) (n int) {
	if ahead, _ := lead(&buckets[0], lineBytes, places); vectors && len(places) > 0 {
		return lookUpVectors(&buckets[0], places, ahead, &words[0], &found[0], &rest[0])
	}
	for i, place := range places {
		b := &buckets[place]
		found[i], rest[n] = b.first(words[i]), uint32(i)
		n += one(found[i] == 0) & one(b.keys > bucketKeys)
	}
	return n
}

// insertNew adds the words at the picked indexes, which are those of rows from row from on,
// each to the bucket at its pick's place. It keeps in picks those whose bucket is full or has
// the word already, and gives their number.
func insertNew(buckets []bucket, places []uint32, words []uint64, picks []uint32, from uint32) (n int) {
	if ahead, _ := lead(&buckets[0], lineBytes, places); vectors && len(places) > 0 {
		return insertVectors(&buckets[0], places, ahead, &words[0], &picks[0], from)
	}
	for at, i := range picks {
		if b := &buckets[places[at]]; b.keys < bucketKeys && b.first(words[i]) == 0 {
			b.words[b.keys], b.rows[b.keys] = words[i], from+i+1
			b.keys++
		} else {
			picks[n] = i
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
