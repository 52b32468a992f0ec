package nccl

import (
	"cmp"
	"unsafe"
)

// typeUint8 is ncclUint8.
const typeUint8 = 1

// An ID names a communicator that is about to form, and says where to join it.
type ID [128]byte

// NewID makes the ID that one rank gives to all. It starts a thread that
// listens for them.
func NewID() (id ID, err error) {
	if err := load(); err != nil {
		return id, err
	}
	err = failure(ncclGetUniqueID, ncclGetUniqueID.CallWithPointers(uintptr(unsafe.Pointer(&id))))
	return id, err
}

// A Communicator is one rank's part in a set of GPUs. It is for one goroutine at
// a time, locked to a thread on which the GPU's context is current.
type Communicator struct {
	handle uintptr
	result int32 // where NCCL puts the answer to Err
}

// Join blocks until all size ranks have called it. Nothing interrupts it.
func Join(id ID, size, rank int) (*Communicator, error) {
	if err := load(); err != nil {
		return nil, err
	}
	c := &Communicator{}
	result := initRank(&c.handle, int32(size), struct{ bytes ID }{id}, int32(rank))
	if err := failure(ncclCommInitRank, uintptr(result)); err != nil {
		return nil, err
	}
	return c, nil
}

// A Transfer is device memory to send to a peer, or to fill from it.
type Transfer struct {
	Peer    int
	Address uintptr
	Length  int64
}

// Exchange queues transfers on a CUDA stream as one group, so that none waits
// for a later one. It blocks only to connect to a peer that is new in that
// direction. NCCL does not check that the two sides agree on a length.
func (c *Communicator) Exchange(stream uintptr, sends, receives []Transfer) error {
	if err := failure(ncclGroupStart, ncclGroupStart.Call()); err != nil {
		return err
	}
	var err error
	for _, t := range sends {
		err = cmp.Or(err, failure(ncclSend,
			ncclSend.Call(t.Address, uintptr(t.Length), typeUint8, uintptr(t.Peer), c.handle, stream)))
	}
	for _, t := range receives {
		err = cmp.Or(err, failure(ncclRecv,
			ncclRecv.Call(t.Address, uintptr(t.Length), typeUint8, uintptr(t.Peer), c.handle, stream)))
	}
	return cmp.Or(err, failure(ncclGroupEnd, ncclGroupEnd.Call()))
}

// Err returns a failure that NCCL's own threads met. After one, queued transfers
// never finish.
func (c *Communicator) Err() error {
	status := ncclCommGetAsyncError.Call(c.handle, uintptr(unsafe.Pointer(&c.result)))
	if err := failure(ncclCommGetAsyncError, status); err != nil {
		return err
	}
	return failure(ncclCommGetAsyncError, uintptr(c.result))
}

// Close delivers what was sent and frees the communicator. It may wait for the
// other ranks on the machine.
func (c *Communicator) Close() error {
	return failure(ncclCommDestroy, ncclCommDestroy.Call(c.handle))
}

// Abort ends the transfers in flight and frees the communicator.
func (c *Communicator) Abort() error {
	return failure(ncclCommAbort, ncclCommAbort.Call(c.handle))
}
