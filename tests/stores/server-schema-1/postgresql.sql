CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.contexts (
    id text NOT NULL,
    owner text NOT NULL,
    name text NOT NULL,
    mark text NOT NULL,
    authored text NOT NULL,
    supplied text NOT NULL,
    language text NOT NULL,
    role_version text NOT NULL,
    sequence bigint NOT NULL
);
CREATE TABLE public.deleted_contexts (
    id text NOT NULL
);
CREATE TABLE public.events (
    context_id text NOT NULL,
    sequence bigint NOT NULL,
    mark text NOT NULL,
    memory text NOT NULL,
    line bytea NOT NULL
);
CREATE TABLE public.installation (
    id text NOT NULL
);
CREATE TABLE public.members (
    team text NOT NULL,
    handle text NOT NULL,
    rank text NOT NULL
);
CREATE TABLE public.sessions (
    digest text NOT NULL,
    token_id text NOT NULL,
    expires_at text NOT NULL
);
CREATE TABLE public.shares (
    context_id text NOT NULL,
    team text NOT NULL
);
CREATE TABLE public.teams (
    name text NOT NULL
);
CREATE TABLE public.tokens (
    id text NOT NULL,
    handle text NOT NULL,
    digest text NOT NULL,
    label text NOT NULL,
    created_at text NOT NULL,
    is_revoked boolean NOT NULL
);
CREATE TABLE public.users (
    handle text NOT NULL,
    is_admin boolean NOT NULL,
    is_disabled boolean NOT NULL
);
INSERT INTO public.alembic_version VALUES ('1');
INSERT INTO public.contexts VALUES ('c9702bcf69755f64', '@root', 'notes', '', '', '', 'english', '', 0);
INSERT INTO public.contexts VALUES ('6107298911d0399d', '@bo', 'notes', '', '', '', 'english', '', 0);
INSERT INTO public.contexts VALUES ('5896266d0fdb7bb6', '@cy', 'notes', '', '', '', 'english', '', 0);
INSERT INTO public.contexts VALUES ('8fee8e38fdd2fdf6', '@dee', 'notes', '', '', '', 'english', '', 0);
INSERT INTO public.contexts VALUES ('2d6054b2c6878633', '@ada', 'notes', '0972125d0cce', '', '', 'english', '', 1);
INSERT INTO public.contexts VALUES ('4f4155f4d4809416', '+crew', 'rules', 'eab33c66633b', '# Heron
synonyms:: wader
', '', 'english', '02d85f73a570', 4);
INSERT INTO public.contexts VALUES ('0f11805c234153c4', '@bo', 'tips', '5c64e5a7a2fa', '', '', 'english', '', 1);
INSERT INTO public.deleted_contexts VALUES ('4cf71bea03d57d8c');
INSERT INTO public.events VALUES ('4f4155f4d4809416', 1, '253ef243af81', 'ce0b4fad-635c-4988-887a-19c81749bb2d', '\x7b2276223a312c226964223a2265323033363233323835616161616462222c226b696e64223a226361707475726564222c226d656d6f7279223a2263653062346661642d363335632d343938382d383837612d313963383137343962623264222c226e223a312c226174223a22323032372d30312d30345431363a33343a30312e3630353339355a222c226279223a22616461222c226669656c6473223a7b22636f6e74656e74223a224865726f6e73206e65737420686572652e227d7d');
INSERT INTO public.events VALUES ('4f4155f4d4809416', 2, '69967e5ad37f', '5c591d3e-4cee-4981-b90f-16750048c74a', '\x');
INSERT INTO public.events VALUES ('4f4155f4d4809416', 3, '07e941d7a775', '5c591d3e-4cee-4981-b90f-16750048c74a', '\x7b2276223a312c226964223a22666f72676f7474656e222c226b696e64223a22666f72676f7474656e222c226d656d6f7279223a2235633539316433652d346365652d343938312d623930662d313637353030343863373461222c226e223a302c226174223a22222c226279223a22227d');
INSERT INTO public.events VALUES ('2d6054b2c6878633', 1, '0972125d0cce', '40d41e0f-7f0b-4c13-8bf9-fe58ae4d6c2a', '\x7b2276223a312c226964223a2231323133313438303133383366636664222c226b696e64223a226361707475726564222c226d656d6f7279223a2234306434316530662d376630622d346331332d386266392d666535386165346436633261222c226e223a312c226174223a22323032372d30312d30345431363a33343a30312e3638303035375a222c226279223a22616461222c226669656c6473223a7b22636f6e74656e74223a2241207072697661746520636166c3a92e227d7d');
INSERT INTO public.events VALUES ('4f4155f4d4809416', 4, 'eab33c66633b', 'ce0b4fad-635c-4988-887a-19c81749bb2d', '\x7b2276223a312c226964223a2261336234393961386333343232666530222c226b696e64223a22616d656e646564222c226d656d6f7279223a2263653062346661642d363335632d343938382d383837612d313963383137343962623264222c226e223a322c226174223a22323032372d30312d30345431363a33343a30312e3730343638305a222c226279223a22626f222c226669656c6473223a7b22636f6e74656e74223a224865726f6e73206e6573742062792074686520776569722e227d2c227265706c61636573223a5b2265323033363233323835616161616462225d7d');
INSERT INTO public.events VALUES ('0f11805c234153c4', 1, '5c64e5a7a2fa', '7fb86143-4634-45f4-89d8-c69e889ce464', '\x7b2276223a312c226964223a2265333131363562663231333232613266222c226b696e64223a226361707475726564222c226d656d6f7279223a2237666238363134332d343633342d343566342d383964382d633639653838396365343634222c226e223a312c226174223a22323032372d30312d30345431363a33343a30312e3732363233305a222c226279223a22626f222c226669656c6473223a7b22636f6e74656e74223a224272696e6720626f6f74732e227d7d');
INSERT INTO public.installation VALUES ('ecb5b56a99d46601');
INSERT INTO public.members VALUES ('crew', 'ada', 'owner');
INSERT INTO public.members VALUES ('crew', 'bo', 'admin');
INSERT INTO public.members VALUES ('crew', 'cy', 'member');
INSERT INTO public.members VALUES ('crew', 'dee', 'member');
INSERT INTO public.sessions VALUES ('e739f205d873d3ce9ed64a8e83ccb8f2f8b3a64e9c8803df26d861886b20e620', '892dba28', '2999-01-01T00:00:00.000000Z');
INSERT INTO public.shares VALUES ('0f11805c234153c4', 'crew');
INSERT INTO public.teams VALUES ('crew');
INSERT INTO public.tokens VALUES ('01edc9bb', 'root', '38e2b970a75b11c1582dd959d6e9d315cfda1006518133eb9721027f089dc367', 'first token', '2027-01-04T16:34:01.474429Z', false);
INSERT INTO public.tokens VALUES ('d0ad6c92', 'ada', 'db399cbb0859754964173adbc8acda8fc539c5c6dcf8ecb1680a04ff94749fac', 'first token', '2027-01-04T16:34:01.513809Z', false);
INSERT INTO public.tokens VALUES ('8521db49', 'bo', 'cd4a04a5c62365c8d53fbb42985767b1b8244af26997ba0bd8cafe0604fbb4bf', 'first token', '2027-01-04T16:34:01.520234Z', false);
INSERT INTO public.tokens VALUES ('892dba28', 'cy', 'd5cb60d659c03438b9e57c83df947d169133af2a505a9d0ea0753e9ea08f5ed2', 'first token', '2027-01-04T16:34:01.525021Z', false);
INSERT INTO public.tokens VALUES ('36cc9b3b', 'dee', '9548e3dfffbf117af22f552c02cb7250f387b1395bd590424ee0ee3132651718', 'first token', '2027-01-04T16:34:01.530427Z', false);
INSERT INTO public.tokens VALUES ('adbfaf4f', 'cy', '2b9a25846a24e52923e4a4f71929da093589beacd20b218624c471789658abf0', 'old', '2027-01-04T16:34:01.746406Z', true);
INSERT INTO public.users VALUES ('root', true, false);
INSERT INTO public.users VALUES ('ada', false, false);
INSERT INTO public.users VALUES ('bo', false, false);
INSERT INTO public.users VALUES ('cy', false, false);
INSERT INTO public.users VALUES ('dee', false, true);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.contexts
    ADD CONSTRAINT contexts_owner_name_key UNIQUE (owner, name);
ALTER TABLE ONLY public.contexts
    ADD CONSTRAINT contexts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.deleted_contexts
    ADD CONSTRAINT deleted_contexts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (context_id, sequence);
ALTER TABLE ONLY public.installation
    ADD CONSTRAINT installation_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.members
    ADD CONSTRAINT members_pkey PRIMARY KEY (team, handle);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.shares
    ADD CONSTRAINT shares_pkey PRIMARY KEY (context_id, team);
ALTER TABLE ONLY public.teams
    ADD CONSTRAINT teams_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_digest_key UNIQUE (digest);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.users
    ADD CONSTRAINT users_pkey PRIMARY KEY (handle);
CREATE INDEX events_by_memory ON public.events USING btree (context_id, memory);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_context_id_fkey FOREIGN KEY (context_id) REFERENCES public.contexts(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.members
    ADD CONSTRAINT members_handle_fkey FOREIGN KEY (handle) REFERENCES public.users(handle) ON DELETE CASCADE;
ALTER TABLE ONLY public.members
    ADD CONSTRAINT members_team_fkey FOREIGN KEY (team) REFERENCES public.teams(name) ON DELETE CASCADE;
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_token_id_fkey FOREIGN KEY (token_id) REFERENCES public.tokens(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.shares
    ADD CONSTRAINT shares_context_id_fkey FOREIGN KEY (context_id) REFERENCES public.contexts(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.shares
    ADD CONSTRAINT shares_team_fkey FOREIGN KEY (team) REFERENCES public.teams(name) ON DELETE CASCADE;
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_handle_fkey FOREIGN KEY (handle) REFERENCES public.users(handle) ON DELETE CASCADE;
