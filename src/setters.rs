//! A builder's methods that each set one field.

/// Takes `name(value: Type).field = new value;` for each.
macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($value:ident: $type:ty) $(.$field:ident)+ = $new:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(mut self, $value: $type) -> Self {
            self$(.$field)+ = $new;
            self
        }
    )*};
}
