package cuda

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"unsafe"
)

// MaximumArguments is the most parameters that a kernel can have.
const MaximumArguments = 128

// attributeMaximumDynamicShared is CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES.
const attributeMaximumDynamicShared = 8

// A Kernel is a function loaded on a device.
type Kernel struct {
	name   string
	handle functionHandle

	mutex       sync.Mutex
	sharedLimit int // dynamic shared bytes that the driver was told to allow
}

// source identifies embedded PTX by where it lies, since hashing its text
// would cost more than a launch.
type source struct {
	text   *byte
	length int
}

type kernelKey struct {
	source
	name string
}

// Kernel returns the named extern "C" kernel of a PTX module. The module is
// compiled on first use; later calls are a map look-up.
func (d *Device) Kernel(ptx, name string) (*Kernel, error) {
	key := kernelKey{source{unsafe.StringData(ptx), len(ptx)}, name}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if k := d.kernels[key]; k != nil {
		return k, nil
	}
	if err := d.Enter(); err != nil {
		return nil, err
	}
	defer d.Leave()
	module, loaded := d.modules[key.source]
	if !loaded {
		var err error
		if module, err = driver.loadModule(ptx); err != nil {
			return nil, fmt.Errorf("loading kernel %s%s: %w", name, d.loadAdvice(err), err)
		}
		d.modules[key.source] = module
	}
	handle, err := driver.function(module, name)
	if err != nil {
		return nil, fmt.Errorf("finding kernel %s: %w", name, err)
	}
	k := &Kernel{name: name, handle: handle}
	d.kernels[key] = k
	return k, nil
}

func (d *Device) loadAdvice(err error) string {
	switch {
	case hasCode(err, codePTXVersion):
		return ", which needs " + minimumDriver
	case hasCode(err, codeNoCompiler):
		return ", which needs the driver's libnvidia-ptxjitcompiler.so.1 on the library path"
	case d.info.Major*10+d.info.Minor < 75 && (hasCode(err, codeInvalidPTX) || hasCode(err, codeNoBinaryForGPU)):
		return fmt.Sprintf(", which needs compute capability 7.5 (%s has %d.%d)",
			d.info.Name, d.info.Major, d.info.Minor)
	}
	return ""
}

func (d *Device) unloadModules() error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	err := d.Enter()
	if err != nil {
		return err
	}
	defer d.Leave()
	for _, module := range d.modules {
		err = errors.Join(err, driver.unloadModule(module))
	}
	clear(d.modules)
	clear(d.kernels)
	return err
}

// Launch queues k on a one-dimensional grid; zero blocks is no work. Each
// argument fills one parameter of at most 8 bytes, and a narrower parameter
// takes the low bytes. The driver cannot check that their number is right.
func (s *Stream) Launch(k *Kernel, blocks, threads, sharedBytes int, args ...uint64) error {
	if blocks < 0 || blocks > math.MaxInt32 || len(args) > MaximumArguments {
		return fmt.Errorf("launching %s: %d blocks with %d arguments is beyond the limits", k.name, blocks, len(args))
	}
	if blocks == 0 {
		return nil
	}
	if err := s.device.Enter(); err != nil {
		return err
	}
	defer s.device.Leave()
	err := k.allowShared(sharedBytes)
	if err == nil {
		s.mutex.Lock()
		copy(s.arguments[:], args)
		err = driver.launch(s.handle, k.handle, blocks, threads, sharedBytes, s.parameters[:len(args)])
		s.mutex.Unlock()
	}
	if err != nil {
		return fmt.Errorf("launching %s (%d blocks, %d threads, %d shared bytes): %w",
			k.name, blocks, threads, sharedBytes, err)
	}
	return nil
}

func (k *Kernel) allowShared(n int) error {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if n <= k.sharedLimit {
		return nil
	}
	if err := call(cuFuncSetAttribute, uintptr(k.handle), attributeMaximumDynamicShared, uintptr(n)); err != nil {
		return err
	}
	k.sharedLimit = n
	return nil
}
