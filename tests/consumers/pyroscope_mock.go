// A strict stand-in for Pyroscope's /ingest, with its default limits, on loopback.
//
// pyroscope_mock FOLDER [tls] writes its URL to FOLDER/url, and with tls its certificate to
// FOLDER/ca.pem. While FOLDER/status holds a number, that is its answer; "down" drops the
// connection; any other word is the code of an error in the back end, which Pyroscope answers with
// 422. While FOLDER/fail-large exists, a profile of over 1,000 samples gets 500. It appends a line
// of JSON to FOLDER/requests for each request.
package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/pprof/profile"
)

const (
	burstBytes     = 2 << 20
	maxSamples     = 16000
	maxLabels      = 30
	maxValueLength = 2048
)

var (
	seriesSyntax = regexp.MustCompile(`^([\w./-]+)\{(.*)\}$`)
	labelSyntax  = regexp.MustCompile(`^[A-Za-z_][\w.]*=[^{},]{1,1000}[^{},]{0,1000}$`)
)

type received struct {
	Status        int                 `json:"status"`
	Problem       string              `json:"problem"`
	Name          string              `json:"name"`
	Start         int64               `json:"start_ms"`
	Samples       int64               `json:"samples"`
	Types         []string            `json:"types"`
	Labels        map[string][]string `json:"labels"`
	Authorization string              `json:"authorization"`
	Tenant        string              `json:"tenant"`
}

func checkQuery(request *http.Request) error {
	query := request.URL.Query()
	series := seriesSyntax.FindStringSubmatch(query.Get("name"))
	if request.Method != http.MethodPost || request.URL.Path != "/ingest" || query.Get("format") != "pprof" || series == nil {
		return fmt.Errorf("not a pprof upload: %s %s", request.Method, request.URL)
	}
	labels := strings.Split(series[2], ",")
	for _, label := range labels {
		if !labelSyntax.MatchString(label) || len(labels) > maxLabels {
			return fmt.Errorf("bad label %q", label)
		}
	}
	from, fromErr := strconv.ParseInt(query.Get("from"), 10, 64)
	until, untilErr := strconv.ParseInt(query.Get("until"), 10, 64)
	if fromErr != nil || untilErr != nil || until < from {
		return fmt.Errorf("bad times in %s", request.URL)
	}
	return nil
}

func checkProfile(parsed *profile.Profile, result *received) error {
	if age := time.Since(time.Unix(0, parsed.TimeNanos)); age > time.Hour || age < -10*time.Minute {
		return fmt.Errorf("outside the ingestion window")
	}
	if len(parsed.Sample) > maxSamples {
		return fmt.Errorf("%d samples", len(parsed.Sample))
	}
	for _, kind := range parsed.SampleType {
		if strings.Contains(kind.Type, "-") {
			return fmt.Errorf("sample type %q", kind.Type)
		}
		result.Types = append(result.Types, kind.Type)
	}
	result.Start = parsed.TimeNanos / 1e6
	for _, sample := range parsed.Sample {
		result.Samples += sample.Value[0]
		for name, values := range sample.Label {
			if len(values) != 1 || len(values[0]) > maxValueLength {
				return fmt.Errorf("label %q", name)
			}
			result.Labels[name] = values
		}
	}
	return nil
}

func ingest(request *http.Request, result *received) (int, error) {
	if err := checkQuery(request); err != nil {
		return http.StatusBadRequest, err
	}
	unpacked, err := gzip.NewReader(request.Body)
	if err != nil {
		return http.StatusUnprocessableEntity, err
	}
	raw, err := io.ReadAll(unpacked)
	if len(raw) > burstBytes {
		return http.StatusTooManyRequests, fmt.Errorf("%d bytes", len(raw))
	}
	var parsed *profile.Profile
	if err == nil {
		parsed, err = profile.ParseData(raw)
	}
	if err == nil {
		err = checkProfile(parsed, result)
	}
	if err != nil {
		return http.StatusUnprocessableEntity, err
	}
	return http.StatusOK, nil
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	folder := os.Args[1]
	requests, err := os.OpenFile(filepath.Join(folder, "requests"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(answer http.ResponseWriter, request *http.Request) {
		result := received{
			Name:          request.URL.Query().Get("name"),
			Labels:        map[string][]string{},
			Authorization: request.Header.Get("Authorization"),
			Tenant:        request.Header.Get("X-Scope-OrgID"),
		}
		forced, _ := os.ReadFile(filepath.Join(folder, "status"))
		if string(bytes.TrimSpace(forced)) == "down" {
			panic(http.ErrAbortHandler)
		}
		status, problem := ingest(request, &result)
		if problem != nil {
			result.Problem = "invalid_argument: " + problem.Error()
		} else if number, err := strconv.Atoi(string(bytes.TrimSpace(forced))); err == nil {
			status = number
		} else if code := string(bytes.TrimSpace(forced)); code != "" {
			status, result.Problem = http.StatusUnprocessableEntity, code+": in the back end"
		} else if _, err := os.Stat(filepath.Join(folder, "fail-large")); err == nil && result.Samples > 1000 {
			status = http.StatusInternalServerError
		}
		result.Status = status
		must(json.NewEncoder(requests).Encode(result))
		answer.WriteHeader(status)
		if status == http.StatusUnprocessableEntity {
			message := "pushing IngestInput-pprof failed " + result.Problem
			_ = json.NewEncoder(answer).Encode(map[string]string{"code": "unknown", "message": message})
		}
	}))
	if len(os.Args) > 2 {
		server.StartTLS()
		certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		must(os.WriteFile(filepath.Join(folder, "ca.pem"), certificate, 0o600))
	} else {
		server.Start()
	}
	must(os.WriteFile(filepath.Join(folder, "url"), []byte(server.URL), 0o600))
	select {}
}
