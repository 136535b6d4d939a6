/** The HTTP shuffle of MapReduce and Tez. */
@NullMarked
package dev.bobbin.service.internal.front.http;

import org.jspecify.annotations.NullMarked;
