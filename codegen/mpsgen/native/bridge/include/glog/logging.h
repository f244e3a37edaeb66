// Stands in for glog, which the stock wheel lacks. Messages are dropped.

#pragma once

#include <ostream>

#define BRIDGE_NO_LOG \
  while (false) std::ostream(nullptr).flush()
#define VLOG(level) BRIDGE_NO_LOG
#define LOG(severity) BRIDGE_NO_LOG
#define LOG_IF(severity, condition) BRIDGE_NO_LOG
#define LOG_FIRST_N(severity, count) BRIDGE_NO_LOG
#define VLOG_IS_ON(level) false
