package logline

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

// keyOf looks a name up in any letter case.
func keyOf(name string) key {
	var lower [len("__realtime_timestamp")]byte
	if len(name) > len(lower) {
		return keyOther
	}
	for i := range len(name) {
		if lower[i] = name[i]; name[i]-'A' <= 'Z'-'A' {
			lower[i] += 'a' - 'A'
		}
	}
	switch string(lower[:len(name)]) {
	case "level", "lvl", "@l", "@level", "log.level":
		return keyLevel
	case "levelname", "level_name", "loglevel", "log_level":
		return keyLevelName
	case "severity", "severity_text", "severitytext":
		return keySeverity
	case "severity_number", "severitynumber":
		return keySeverityNumber
	case "levelno":
		return keyLevelNumber
	case "priority":
		if name == "PRIORITY" { // in lower case it is as likely a task's
			return keyPriority
		}
	case "type":
		return keyType
	case "time", "ts", "@t", "@timestamp":
		return keyTime
	case "timestamp", "asctime":
		return keyTimestamp
	case "date", "datetime":
		return keyDate
	case "__realtime_timestamp":
		return keyJournalTime
	case "msg":
		return keyMsg
	case "message", "@message":
		return keyMessage
	case "@m", "renderedmessage":
		return keyRendered
	case "@mt", "messagetemplate":
		return keyTemplate
	case "short_message":
		return keyShortMessage
	case "event":
		return keyEvent
	case "log":
		return keyLog
	case "service":
		return keyService
	case "service.name", "service_name", "syslog_identifier":
		return keyServiceName
	case "_comm":
		return keyCommand
	case "name":
		return keyName
	case "component":
		return keyComponent
	case "logger", "logger_name", "log.logger", "sourcecontext", "@module":
		return keyLogger
	case "target":
		return keyTarget
	case "host":
		return keyHost
	case "hostname", "_hostname", "host.name", "host.hostname", "machinename":
		return keyHostname
	case "pid", "_pid", "process.pid", "processid":
		return keyPID
	case "process":
		return keyProcess
	case "source":
		return keySource
	case "trace_id", "traceid", "trace.id", "@tr":
		return keyTraceID
	case "span_id", "spanid", "span.id", "@sp":
		return keySpanID
	case "version":
		return keyVersion
	case "fields":
		return keyFields
	case "properties":
		return keyProperties
	case "t":
		return keyT
	case "s":
		return keyS
	case "c":
		return keyC
	}
	return keyOther
}
