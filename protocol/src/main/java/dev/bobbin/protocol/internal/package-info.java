/** Values and limits that both ends of a connection share. */
@NullMarked
package dev.bobbin.protocol.internal;

import org.jspecify.annotations.NullMarked;
