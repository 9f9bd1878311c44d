//! Tests MCP servers and clients against both dialects of skills.
