package arrowfile

import flatbuffers "github.com/google/flatbuffers/go"

// A table is a FlatBuffers table, whose fields are asked for by number. Its methods
// panic on a damaged one.
type table struct{ *flatbuffers.Table }

func root(encoded []byte) table {
	return table{&flatbuffers.Table{Bytes: encoded, Pos: flatbuffers.GetUOffsetT(encoded)}}
}

func slot(field int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*field) }

// position returns where a field lies, or 0 if it is left out.
func (t table) position(field int) flatbuffers.UOffsetT {
	if offset := t.Offset(slot(field)); offset != 0 {
		return t.Pos + flatbuffers.UOffsetT(offset)
	}
	return 0
}

func (t table) has(field int) bool { return t.position(field) != 0 }

func (t table) flag(field int) bool              { return t.GetBoolSlot(slot(field), false) }
func (t table) byte(field int) int               { return int(t.GetByteSlot(slot(field), 0)) }
func (t table) short(field int, unset int16) int { return int(t.GetInt16Slot(slot(field), unset)) }
func (t table) int(field int, unset int32) int32 { return t.GetInt32Slot(slot(field), unset) }
func (t table) long(field int) int64             { return t.GetInt64Slot(slot(field), 0) }

func (t table) text(field int) string {
	if !t.has(field) {
		return ""
	}
	return string(t.ByteVector(t.position(field)))
}

func (t table) follow(at flatbuffers.UOffsetT) table {
	return table{&flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(at)}}
}

func (t table) child(field int) table {
	if !t.has(field) {
		panic("a part of a message is missing")
	}
	return t.follow(t.position(field))
}

// vector returns where the elements of a vector field start, and their number.
func (t table) vector(field, elementBytes int) (start flatbuffers.UOffsetT, n int) {
	offset := flatbuffers.UOffsetT(t.Offset(slot(field)))
	if offset == 0 {
		return 0, 0
	}
	if t.VectorLen(offset) > len(t.Bytes)/elementBytes {
		panic("a list is longer than its message")
	}
	return t.Vector(offset), t.VectorLen(offset)
}

func (t table) children(field int) []table {
	start, n := t.vector(field, flatbuffers.SizeUOffsetT)
	children := make([]table, n)
	for i := range children {
		children[i] = t.follow(start + flatbuffers.UOffsetT(i*flatbuffers.SizeUOffsetT))
	}
	return children
}

// longs returns the 64-bit words of a vector of structs that have that many each.
func (t table) longs(field, each int) []int64 {
	start, n := t.vector(field, each*flatbuffers.SizeInt64)
	words := make([]int64, n*each)
	for i := range words {
		words[i] = t.GetInt64(start + flatbuffers.UOffsetT(i*flatbuffers.SizeInt64))
	}
	return words
}
