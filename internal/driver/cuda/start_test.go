package cuda

import (
	"errors"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/driver/native"
)

func TestOnlyALibraryThatIsNotThereIsAbsent(t *testing.T) {
	const other = "libshufflebench-missing.so.1"
	_, missing := native.Open(other)
	for text, absent := range map[string]bool{
		strings.ReplaceAll(missing.Error(), other, libraryName):                true,
		"Error loading shared library libcuda.so.1: No such file or directory": true,
		missing.Error():                             false, // a library that libcuda needs
		"/usr/lib/libcuda.so.1: file too short":     false,
		"libcuda.so.1: wrong ELF class: ELFCLASS32": false,
	} {
		if err := explainOpen(errors.New(text)); IsAbsent(err) != absent || !strings.Contains(err.Error(), text) {
			t.Errorf("want absent %v, got %#v", absent, err)
		}
	}
}

func TestOnlyTheStubAndNoDeviceAreAbsent(t *testing.T) {
	for code := 1; code < 1000; code++ {
		err := explainInit(failure("cuInit", code))
		broken, isBroken := errors.AsType[*DriverError](err)
		if want := code == 34 || code == 100; IsAbsent(err) != want || isBroken == want {
			t.Errorf("code %d: %#v", code, err)
		}
		if isBroken && (broken.Cure == "" || !hasCode(err, code)) {
			t.Errorf("code %d lacks its cause or a cure: %v", code, err)
		}
	}
}
