package steering

import (
	"strings"
	"testing"
)

func TestSecretsAreToldFromSettings(t *testing.T) {
	for _, name := range strings.Fields("SHUFFLEBENCH_SECRET GITHUB_TOKEN db_password AWS_ACCESS_KEY_ID UCX_API_KEY NPM_AUTH GH_PAT") {
		if !IsSecret(name, "x") {
			t.Errorf("%s would be stored", name)
		}
	}
	for _, name := range strings.Fields("UCX_IB_PKEY UCX_RKEY_PTR_SEG_SIZE NCCL_PAT_ENABLE UCX_CACHE_BYPASS LD_LIBRARY_PATH") {
		if IsSecret(name, "/a/b@1.2/lib") {
			t.Errorf("%s would be left out", name)
		}
	}
	if !IsSecret("PROXY", "http://me:pw@example.test") {
		t.Error("a URL's login would be stored")
	}
}

func TestCurrentHasWhatSteersAndNoSecret(t *testing.T) {
	for _, name := range []string{"UCX_TLS", "LD_PRELOAD", "UCX_TOKEN", "EDITOR"} {
		t.Setenv(name, "x")
	}
	if got := Current(); got["UCX_TLS"] != "x" || got["LD_PRELOAD"] != "x" || got["UCX_TOKEN"] != "" || got["EDITOR"] != "" {
		t.Errorf("got %v", got)
	}
}

func TestALaunchersSecretsAreHidden(t *testing.T) {
	got := PublicWords(strings.Fields("env A=1 SHUFFLEBENCH_SECRET=s srun --export=ALL,my_token=s,B=2 --image=oci://me:s@example.test/i -n 2"))
	want := "env A=1 SHUFFLEBENCH_SECRET=hidden srun --export=ALL,my_token=hidden --image=oci://hidden@example.test/i -n 2"
	if strings.Join(got, " ") != want {
		t.Errorf("got %q", got)
	}
}
