package dev.bobbin.service.internal.front;

import dev.bobbin.protocol.internal.auth.Secret;

/**
 * How the nodes prove an application to each other.
 *
 * @param encrypts whether the bytes of its copies are encrypted, with or without TLS
 */
public record CopyCredentials(Secret secret, boolean encrypts) {}
