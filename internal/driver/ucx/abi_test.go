package ucx

import (
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
)

var constants = map[string]int64{
	"sizeof(ucs_status_t)":      int64(reflect.TypeFor[status]().Size()),
	"UCP_API_MAJOR":             apiMajor,
	"UCS_OK":                    int64(statusOK),
	"UCS_INPROGRESS":            int64(statusInProgress),
	"UCS_ERR_MESSAGE_TRUNCATED": int64(statusTruncated),
	"UCS_ERR_IO_ERROR":          int64(statusIOError),
	"UCS_ERR_BUSY":              int64(statusBusy),
	"UCS_ERR_LAST":              int64(statusLast),

	"UCM_EVENT_VM_UNMAPPED":        eventUnmapped,
	"UCM_EVENT_MEM_TYPE_FREE":      eventDeviceFree,
	"UCS_MEMORY_TYPE_HOST":         int64(Host),
	"UCS_MEMORY_TYPE_CUDA":         int64(CUDA),
	"UCS_MEMORY_TYPE_CUDA_MANAGED": int64(CUDAManaged),

	"UCP_FEATURE_TAG":                   featureTag,
	"UCP_FEATURE_WAKEUP":                featureWakeup,
	"UCP_FEATURE_AM":                    featureAM,
	"UCP_PARAM_FIELD_FEATURES":          contextFeatures,
	"UCP_PARAM_FIELD_ESTIMATED_NUM_EPS": contextEndpoints,
	"UCP_ATTR_FIELD_MEMORY_TYPES":       contextMemoryTypes,

	"UCS_THREAD_MODE_SERIALIZED":          threadsSerialized,
	"UCP_WORKER_FLAG_IGNORE_REQUEST_LEAK": ignoreRequestLeak,
	"UCP_WORKER_PARAM_FIELD_THREAD_MODE":  workerThreadMode,
	"UCP_WORKER_PARAM_FIELD_FLAGS":        workerFlags,
	"UCP_WORKER_ATTR_FIELD_ADDRESS":       workerAddress,

	"UCP_ERR_HANDLING_MODE_PEER":           handlePeerFailure,
	"UCP_EP_PARAM_FIELD_REMOTE_ADDRESS":    endpointAddress,
	"UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE": endpointErrorMode,
	"UCP_EP_PARAM_FIELD_ERR_HANDLER":       endpointHandler,

	"UCP_OP_ATTR_FIELD_CALLBACK":    requestCallback,
	"UCP_OP_ATTR_FIELD_USER_DATA":   requestArgument,
	"UCP_OP_ATTR_FIELD_MEMORY_TYPE": requestMemory,
	"UCP_OP_ATTR_FIELD_MEMH":        requestRegistration,
	"UCP_OP_ATTR_FLAG_NO_IMM_CMPL":  requestNoImmediate,

	"UCP_MEM_MAP_PARAM_FIELD_ADDRESS":     mapAddress,
	"UCP_MEM_MAP_PARAM_FIELD_LENGTH":      mapLength,
	"UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE": mapMemory,

	"UCP_AM_FLAG_WHOLE_MSG":            amWholeMessage,
	"UCP_AM_FLAG_PERSISTENT_DATA":      amPersistentData,
	"UCP_AM_RECV_ATTR_FLAG_RNDV":       amRendezvous,
	"UCP_AM_HANDLER_PARAM_FIELD_ID":    handlerID,
	"UCP_AM_HANDLER_PARAM_FIELD_FLAGS": handlerFlags,
	"UCP_AM_HANDLER_PARAM_FIELD_CB":    handlerCallback,
	"UCP_AM_HANDLER_PARAM_FIELD_ARG":   handlerArgument,
}

var layouts = map[string]reflect.Type{
	"ucp_params_t":           reflect.TypeFor[contextParameters](),
	"ucp_context_attr_t":     reflect.TypeFor[contextAttributes](),
	"ucp_worker_params_t":    reflect.TypeFor[workerParameters](),
	"ucp_worker_attr_t":      reflect.TypeFor[workerAttributes](),
	"ucp_ep_params_t":        reflect.TypeFor[endpointParameters](),
	"ucp_request_param_t":    reflect.TypeFor[requestParameters](),
	"ucp_mem_map_params_t":   reflect.TypeFor[mapParameters](),
	"ucp_tag_recv_info_t":    reflect.TypeFor[receiveInfo](),
	"ucp_am_handler_param_t": reflect.TypeFor[handlerParameters](),
}

// compile asks the C compiler whether each claim holds. CPATH chooses among
// several sets of headers.
func compile(claims ...string) error {
	source := "#include <stddef.h>\n#include <ucp/api/ucp.h>\n#include <ucm/api/ucm.h>\n"
	for _, claim := range claims {
		source += fmt.Sprintf("_Static_assert(%s, %q);\n", claim, claim)
	}
	compiler := exec.Command("cc", "-fsyntax-only", "-x", "c", "-")
	compiler.Stdin = strings.NewReader(source)
	if output, err := compiler.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}

func need(t *testing.T, what string, err error) {
	t.Helper()
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("needs %s: %v", what, err)
	} else if err != nil {
		t.Skipf("needs %s: %v", what, err)
	}
}

func TestDeclarationsAgreeWithTheHeaders(t *testing.T) {
	need(t, "a C compiler and UCX's headers", compile())
	claims := []string{
		fmt.Sprintf("UCP_API_MINOR >= %d", apiMinor),
		fmt.Sprintf("sizeof(ucp_request_param_t) <= %d", reflect.TypeFor[requestParameters]().Size()),
		fmt.Sprintf("sizeof(ucp_tag_recv_info_t) == %d", reflect.TypeFor[receiveInfo]().Size()),
		"offsetof(ucp_am_recv_param_t, recv_attr) == 0",
		"__builtin_types_compatible_p(ucp_am_recv_callback_t, " +
			"ucs_status_t (*)(void*, const void*, size_t, void*, size_t, const ucp_am_recv_param_t*))",
		"__builtin_types_compatible_p(ucp_tag_recv_nbx_callback_t, " +
			"void (*)(void*, ucs_status_t, const ucp_tag_recv_info_t*, void*))",
		"__builtin_types_compatible_p(ucp_err_handler_cb_t, void (*)(void*, ucp_ep_h, ucs_status_t))",
	}
	for name, value := range constants {
		claims = append(claims, fmt.Sprintf("%s == %d", name, value))
	}
	for name, layout := range layouts {
		for field := range layout.Fields() {
			if member := field.Tag.Get("c"); field.Name != "_" {
				claims = append(claims, fmt.Sprintf("offsetof(%s, %s) == %d", name, member, field.Offset),
					fmt.Sprintf("sizeof(((%s*)0)->%s) == %d", name, member, field.Type.Size()))
			}
		}
	}
	if err := compile(claims...); err != nil {
		t.Error(err)
	}
	if compile("offsetof(ucp_params_t, features) == 0") == nil {
		t.Error("the compiler accepts a false claim")
	}
}
