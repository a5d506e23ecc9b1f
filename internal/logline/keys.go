package logline

import "strings"

// A key is a name to which some logger gives a meaning. Names that mean the
// same, and are as much to be trusted, share a key.
type key uint8

const (
	keyOther key = iota

	keyLevel
	keyLevelName
	keySeverity
	keySeverityNumber // OpenTelemetry
	keyLevelNumber    // Python
	keyPriority       // journald
	keyType

	keyTime
	keyTimestamp
	keyDate
	keyJournalTime

	keyMsg
	keyMessage
	keyRendered // Serilog
	keyTemplate
	keyShortMessage // GELF
	keyEvent        // structlog
	keyLog          // Docker's text, or ECS's object

	keyService
	keyServiceName
	keyCommand
	keyName
	keyComponent
	keyLogger
	keyTarget // Rust's tracing
	keyHost
	keyHostname
	keyPID
	keyProcess
	keySource
	keyTraceID
	keySpanID
	keyVersion

	keyFields
	keyProperties
	keyT // MongoDB's time, severity and component
	keyS
	keyC

	numKeys
)

var keyNames = [numKeys][]string{
	keyLevel:          {"level", "lvl", "@l", "@level", "log.level"},
	keyLevelName:      {"levelname", "level_name", "loglevel", "log_level"},
	keySeverity:       {"severity", "severity_text", "severitytext"},
	keySeverityNumber: {"severity_number", "severitynumber"},
	keyLevelNumber:    {"levelno"},
	keyPriority:       {"priority"},
	keyType:           {"type"},
	keyTime:           {"time", "ts", "@t", "@timestamp"},
	keyTimestamp:      {"timestamp", "asctime"},
	keyDate:           {"date", "datetime"},
	keyJournalTime:    {"__realtime_timestamp"},
	keyMsg:            {"msg"},
	keyMessage:        {"message", "@message"},
	keyRendered:       {"@m", "renderedmessage"},
	keyTemplate:       {"@mt", "messagetemplate"},
	keyShortMessage:   {"short_message"},
	keyEvent:          {"event"},
	keyLog:            {"log"},
	keyService:        {"service"},
	keyServiceName:    {"service.name", "service_name", "syslog_identifier"},
	keyCommand:        {"_comm"},
	keyName:           {"name"},
	keyComponent:      {"component"},
	keyLogger:         {"logger", "logger_name", "log.logger", "sourcecontext", "@module"},
	keyTarget:         {"target"},
	keyHost:           {"host"},
	keyHostname:       {"hostname", "_hostname", "host.name", "host.hostname", "machinename"},
	keyPID:            {"pid", "_pid", "process.pid", "processid"},
	keyProcess:        {"process"},
	keySource:         {"source"},
	keyTraceID:        {"trace_id", "traceid", "trace.id", "@tr"},
	keySpanID:         {"span_id", "spanid", "span.id", "@sp"},
	keyVersion:        {"version"},
	keyFields:         {"fields"},
	keyProperties:     {"properties"},
	keyT:              {"t"},
	keyS:              {"s"},
	keyC:              {"c"},
}

type namedKey struct {
	name string
	key  key
}

// keysByHash has keyNames by hashName. Most of a user's names find no entry.
var keysByHash = func() (table [numHashes][]namedKey) {
	for k, names := range keyNames {
		for _, name := range names {
			table[hashName(name)] = append(table[hashName(name)], namedKey{name, key(k)})
		}
	}
	return table
}()

const numHashes = 1024

// hashName is the same for a name in any letter case.
func hashName(name string) uint {
	n := len(name)
	if n == 0 {
		return 0
	}
	return (uint(n)*131 + uint(name[0]|0x20)*31 + uint(name[n/2]|0x20)*7 + uint(name[n-1]|0x20)*257) % numHashes
}

// keyOf looks a name up in any letter case.
func keyOf(name string, hash uint) key {
	for _, known := range keysByHash[hash] {
		if known.key == keyPriority && name != "PRIORITY" { // in lower case it is as likely a task's
			continue
		}
		if known.name == name || strings.EqualFold(known.name, name) {
			return known.key
		}
	}
	return keyOther
}
