/** The master's tables, and the server around them. */
@NullMarked
package dev.bobbin.master.internal;

import org.jspecify.annotations.NullMarked;
