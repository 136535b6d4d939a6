/** Who is calling, and the secret that proves it. */
@NullMarked
package dev.bobbin.protocol.internal.auth;

import org.jspecify.annotations.NullMarked;
