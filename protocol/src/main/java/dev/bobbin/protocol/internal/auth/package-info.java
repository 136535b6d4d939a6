/** Callers' identities, the secret that authenticates them, and fencing. */
@NullMarked
package dev.bobbin.protocol.internal.auth;

import org.jspecify.annotations.NullMarked;
