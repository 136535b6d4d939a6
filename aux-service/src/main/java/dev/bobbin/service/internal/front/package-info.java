/**
 * The protocols that the service speaks, one package each, and the adapter from files to the wire
 * that they share.
 */
@NullMarked
package dev.bobbin.service.internal.front;

import org.jspecify.annotations.NullMarked;
