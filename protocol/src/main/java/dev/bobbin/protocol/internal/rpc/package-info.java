/**
 * Authenticated calls over Netty. One connection carries many calls at once; each is a request,
 * perhaps a stream of bytes up or down, and a response.
 */
@NullMarked
package dev.bobbin.protocol.internal.rpc;

import org.jspecify.annotations.NullMarked;
