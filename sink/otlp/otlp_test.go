package otlp_test

import (
	"compress/gzip"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	logs "go.opentelemetry.io/proto/otlp/logs/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/shout/shout/event"
	"github.com/shout/shout/shouttest"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/otlp"
)

// A receiver reads requests with the official types. LogsData is specified to
// have the fields of the export request.
type receiver struct {
	t testing.TB

	mu       sync.Mutex
	status   func(messages []string) int // nil accepts all
	answer   []byte
	requests []*logs.LogsData // those accepted
	messages []string
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	assert.Equal(r.t, "POST /v1/logs application/x-protobuf gzip", fmt.Sprint(
		request.Method, " ", request.URL.Path, " ", request.Header.Get("Content-Type"), " ", request.Header.Get("Content-Encoding")))
	unpacked, err := gzip.NewReader(request.Body)
	if !assert.NoError(r.t, err) {
		return
	}
	body, err := io.ReadAll(unpacked)
	assert.NoError(r.t, err)
	data := new(logs.LogsData)
	assert.NoError(r.t, proto.UnmarshalOptions{RecursionLimit: 100}.Unmarshal(body, data))

	var messages []string
	for _, resource := range data.ResourceLogs {
		for _, scope := range resource.ScopeLogs {
			for _, record := range scope.LogRecords {
				messages = append(messages, record.Body.GetStringValue())
			}
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.status != nil && r.status(messages) != http.StatusOK {
		w.WriteHeader(r.status(messages))
		return
	}
	r.requests, r.messages = append(r.requests, data), append(r.messages, messages...)
	_, _ = w.Write(r.answer)
}

// RoundTrip serves without a network, so that the clock can be faked.
func (r *receiver) RoundTrip(request *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	r.ServeHTTP(w, request)
	return w.Result(), nil
}

func (r *receiver) set(status func([]string) int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
}

func (r *receiver) stored() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(r.messages, " ")
}

func direct(t testing.TB) (*receiver, *otlp.Sink) {
	r := &receiver{t: t}
	s, err := otlp.New("http://127.0.0.1/", otlp.WithClient(&http.Client{Transport: r}))
	require.NoError(t, err)
	return r, s
}

func TestContract(t *testing.T) {
	shouttest.TestSink(t, func(t *testing.T) shouttest.Fixture {
		r := &receiver{t: t}
		server := httptest.NewServer(r)
		t.Cleanup(server.Close)
		s, err := otlp.New(server.URL)
		require.NoError(t, err)
		return shouttest.Fixture{Sink: s, Stored: r.stored, Concurrent: true, Break: func() func() {
			r.set(func([]string) int { return http.StatusServiceUnavailable })
			return func() { r.set(nil) }
		}}
	})
}

func TestMapping(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, s := direct(t)
		const traceID, spanID = "000102030405060708090a0b0c0d0e0f", "0001020304050607"
		require.NoError(t, s.Write(t.Context(), []event.Event{{
			Time: time.Unix(1, 5), Type: event.Warn, Level: slog.LevelWarn + 1, Service: "shop", Component: "db", Host: "web-1", PID: 7,
			Run: "r", Seq: 2, Message: "slow", TraceID: traceID, SpanID: spanID, Extra: `{"zone":"eu"}`,
			Source: `{"function":"main.f","file":"f.go","line":9}`,
			Fields: `{"n":-9007199254740993,"big":18446744073709551615,"f":1.5,"no":false,"nil":null,"g":{"l":["a\n"]},"code.file.path":"own"}`,
		}, {
			Type: event.Fatal, Service: "bank", TraceID: "req-1",
		}, {
			Type: event.Debug, Level: -20, Service: "shop", Component: "http", Host: "web-1", PID: 7,
		}}))
		record := r.requests[0].ResourceLogs[0].ScopeLogs[0].LogRecords[0]
		assert.Equal(t, traceID+spanID, hex.EncodeToString(slices.Concat(record.TraceId, record.SpanId)))
		record.TraceId, record.SpanId = nil, nil

		assert.JSONEq(t, `{"resourceLogs":[{
			"resource":{"attributes":[
				{"key":"service.name","value":{"stringValue":"shop"}},
				{"key":"host.name","value":{"stringValue":"web-1"}},
				{"key":"process.pid","value":{"intValue":"7"}}]},
			"scopeLogs":[{"scope":{"name":"db"},"logRecords":[{
				"timeUnixNano":"1000000005","observedTimeUnixNano":"946684800000000000",
				"severityNumber":"SEVERITY_NUMBER_WARN2","severityText":"warn","body":{"stringValue":"slow"},
				"attributes":[
					{"key":"n","value":{"intValue":"-9007199254740993"}},
					{"key":"big","value":{"stringValue":"18446744073709551615"}},
					{"key":"f","value":{"doubleValue":1.5}},
					{"key":"no","value":{"boolValue":false}},
					{"key":"nil","value":{}},
					{"key":"g","value":{"kvlistValue":{"values":[{"key":"l","value":{"arrayValue":{"values":[{"stringValue":"a\n"}]}}}]}}},
					{"key":"code.file.path","value":{"stringValue":"own"}},
					{"key":"code.function.name","value":{"stringValue":"main.f"}},
					{"key":"code.line.number","value":{"intValue":"9"}},
					{"key":"shout.extra","value":{"kvlistValue":{"values":[{"key":"zone","value":{"stringValue":"eu"}}]}}},
					{"key":"log.record.uid","value":{"stringValue":"r-2"}}]}]
			},{"scope":{"name":"http"},"logRecords":[{
				"observedTimeUnixNano":"946684800000000000",
				"severityNumber":"SEVERITY_NUMBER_TRACE","severityText":"debug","body":{"stringValue":""}}]}]
		},{
			"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"bank"}}]},
			"scopeLogs":[{"scope":{},"logRecords":[{
				"observedTimeUnixNano":"946684800000000000",
				"severityNumber":"SEVERITY_NUMBER_FATAL","severityText":"fatal","body":{"stringValue":""},
				"attributes":[{"key":"trace_id","value":{"stringValue":"req-1"}}]}]}]
		}]}`, protojson.Format(r.requests[0]))
	})
}

func saying(messages string) (events []event.Event) {
	for _, message := range strings.Fields(messages) {
		events = append(events, event.Event{Message: message})
	}
	return events
}

// refuse answers with a status for requests that hold a message.
func refuse(message string, status int) func([]string) int {
	return func(messages []string) int {
		if slices.Contains(messages, message) {
			return status
		}
		return http.StatusOK
	}
}

func rejectedBy(err error) int {
	if rejected, ok := errors.AsType[*sink.RejectedError](err); ok {
		return rejected.Count
	}
	return 0
}

func TestOnlyTheEventsAtFaultAreRejected(t *testing.T) {
	for _, status := range []int{400, 413, 422} {
		r, s := direct(t)
		r.set(refuse("bad", status))
		err := s.Write(t.Context(), saying("a bad b c d bad e"))
		assert.Equal(t, 2, rejectedBy(err))
		assert.ErrorContains(t, err, http.StatusText(status))
		assert.Equal(t, "a b c d e", r.stored())
	}
}

func TestOutagesAndWrongSettingsRejectNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, s := direct(t)
		for _, status := range []int{500, 302, 401, 403, 404, 429, 502, 503} {
			r.set(refuse("a", status))
			err := s.Write(t.Context(), saying("a"))
			assert.ErrorContains(t, err, http.StatusText(status))
			assert.Zero(t, rejectedBy(err))
			time.Sleep(2 * time.Hour)
		}
	})
}

func TestEventThatBreaksTheServerIsRejectedInTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, s := direct(t)
		r.set(refuse("bad", http.StatusInternalServerError))
		for _, want := range []int{0, 0, 1} {
			assert.Equal(t, want, rejectedBy(s.Write(t.Context(), saying("a bad b"))))
			time.Sleep(40 * time.Minute)
		}
		assert.Equal(t, "a b", r.stored())
	})
}

func TestRetrySkipsTheRequestsThatWereAccepted(t *testing.T) {
	r, s := direct(t)
	events := saying("a b c")
	for i := range events {
		events[i].Fields = event.Object(event.Member{Key: "k", Value: event.String(strings.Repeat("x", 600_000))})
	}
	r.set(refuse("b", http.StatusServiceUnavailable))
	require.Error(t, s.Write(t.Context(), events))
	r.set(nil)
	require.NoError(t, s.Write(t.Context(), events))
	assert.Equal(t, "a b c", r.stored())
	assert.Len(t, r.requests, 3)
}

func TestPartialSuccess(t *testing.T) {
	r, s := direct(t)
	r.answer = []byte("\x0a\x0b\x08\x02\x12\x07too old") // partial_success {rejected_log_records: 2, error_message: "too old"}
	err := s.Write(t.Context(), saying("a b c"))
	assert.Equal(t, 2, rejectedBy(err))
	assert.ErrorContains(t, err, "too old")

	for _, answer := range []string{"", "{}", "\x0a\x00", "\x0a\x06\x12\x04hint"} {
		r.answer = []byte(answer)
		assert.NoError(t, s.Write(t.Context(), saying("a")), answer)
	}
}

func FuzzAnyEventAndAnswer(f *testing.F) {
	f.Add(`{"message":"m","fields":{"a":[1e999,{"\ud800":null}]},"source":"f.go:1","span_id":"zz"}`, []byte("\x0a\xff"))
	f.Fuzz(func(t *testing.T, line string, answer []byte) {
		e, err := event.Decode(line)
		if err != nil {
			e = event.Event{Message: strings.ToValidUTF8(line, ""), Service: line}
		}
		r, s := direct(t)
		r.answer = answer
		assert.LessOrEqual(t, rejectedBy(s.Write(t.Context(), []event.Event{e})), 1)
		assert.Equal(t, e.Message, r.stored())
	})
}

type acceptAll struct{}

func (acceptAll) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func BenchmarkWrite(b *testing.B) {
	s, err := otlp.New("http://127.0.0.1/", otlp.WithClient(&http.Client{Transport: acceptAll{}}))
	require.NoError(b, err)
	batch := make([]event.Event, 1000)
	for i := range batch {
		batch[i] = event.Event{
			Time: time.Now(), Service: "shop", Component: fmt.Sprint("part", i%5), Host: "web-1", PID: 4711,
			Run: "k3j4h5g6f7d8", Seq: uint64(i + 1), Message: "request handled",
			Fields: event.Value(fmt.Sprintf(`{"method":"GET","path":"/api/v1/orders/%d","status":200,"took":"1.5ms","agent":"curl 8.4"}`, i*7919)),
		}
	}
	for b.Loop() {
		require.NoError(b, s.Write(b.Context(), batch))
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(batch)), "ns/event")
}
